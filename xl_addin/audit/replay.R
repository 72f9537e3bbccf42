# Replays a model's publication bias analyses in R, and prints pubbias's numbers beside R's.
#
#   install.packages(c("meta", "metafor", "metasens"))
#   Rscript THIS_FILE.R
#
# It reads and writes no file. The studies and pubbias's numbers are at the end. Afterwards the data frame
# `comparison` holds every line that was printed. Written for meta 8.2, metafor 4.8 and metasens 1.5.

guide <- "
Numbers agree when they lie within 0.001: of a standard error for effects, and of 1 or their own size otherwise.
Ratios are on the log scale. Each analysis is replayed on the side that pubbias took, which its title names.

The Copas average over scenarios has no counterpart in a package, so this script integrates it afresh in base R.
pubbias and the script each aim at 0.01 standard errors, so here effects agree within 0.02 of one, the number
unpublished and tau within 2%, and rho and the chances within 0.02. It is not metasens's automatic choice.

Each Copas scenario is replayed twice, at the same gamma0 and gamma1: by metasens::copas() as it stands, and by
maximising metasens's own likelihood under pubbias's fitting rule. That rule finds the highest maximum with
|rho| <= 0.99, and climbs from there to the nearest one with |rho| <= 0.9999. The second replay should agree.

Where R is expected to differ
- copas() climbs from one start, and the likelihood often has several maxima. It can stop at a lower one, or
  at a narrow spike near |rho| = 1, which the rule rejects on purpose. It also takes the side only as a start,
  and can end on the other. The script says which has happened.
- metasens gives Wald intervals, and pubbias profile likelihood intervals. So the limits are not compared
  directly. Instead, twice the drop in metasens's likelihood at each of pubbias's 95% limits should be
  n log(1 + t^2 / (n - 1)), where n = 1.5 sqrt(k) for k studies, and t is the 97.5% point on n - 1 degrees of
  freedom. That is above the usual 3.841, which is too little with few studies. The p-value follows the same rule.
- For its automatic choice, metasens reads a path off a contour plot and stops at the next contour line. pubbias
  takes a closed form of that path and stops where p_residual reaches 0.1. The two are seldom equal.
- metafor's selmodel() also climbs from one start, and its standard error is unreliable where tau2 is 0.
- Where effects are tied, R's trim and fill and LFK index depend on the order of the rows. pubbias's do not.
- In Harbord's test for risk ratios, meta's results correspond to a score variance for arms of equal size.
  pubbias uses the arms' actual sizes.
"

packages <- Filter(function(name) nzchar(system.file(package = name)), c("meta", "metafor", "metasens"))
for (package in setdiff(c("meta", "metafor"), packages)) {
  stop("This script needs the package ", package, ': run install.packages("', package, '").', call. = FALSE)
}
for (package in packages) suppressMessages(suppressWarnings(loadNamespace(package)))
has_metasens <- "metasens" %in% packages

# A function for each method, which returns the lines that compare it.
replay <- list()

# ---- Printing ----

# `reason` says why the two may differ, where that is expected. `within` can replace the usual tolerance.
line <- function(quantity, ours, theirs, source, reason = NULL) {
  data.frame(
    quantity,
    pubbias = as.numeric(ours), R = as.numeric(theirs), source, reason = c(reason, "")[1], within = NA_real_
  )
}

lines_of <- function(ours, source, ...) {
  theirs <- unlist(lapply(list(...), unname))
  line(names(theirs), unlist(ours[names(theirs)]), theirs, source)
}

judge <- function(lines, ours) {
  on_effect_scale <- c("estimate", "se", "lower", "upper", "tau", "hk_lower", "hk_upper", "pet", "peese", "tau_prior")
  unit <- if (is.null(ours$se) || is.na(ours$se)) 1 else ours$se
  scale <- pmax(1, abs(lines$pubbias))
  scale[lines$quantity %in% on_effect_scale] <- unit
  scale[lines$quantity == "tau2"] <- max(ours$tau2, unit^2)
  scale[lines$quantity == "loglik"] <- 1
  close <- abs(lines$pubbias - lines$R) <= ifelse(is.na(lines$within), 0.001 * scale, lines$within)
  close[is.na(close)] <- (is.na(lines$pubbias) & is.na(lines$R))[is.na(close)]
  ifelse(close, "agrees", ifelse(nzchar(lines$reason), "expected", "DIFFERS"))
}

comparison <- failures <- NULL

compare <- function(title, used_at, method, data, options, ours) {
  cat("\n", title, "\nUsed at ", used_at, "\n", sep = "")
  lines <- tryCatch(
    suppressWarnings(replay[[method]](data, options, ours)),
    error = function(error) {
      cat("  R could not run this: ", conditionMessage(error), "\n", sep = "")
      failures <<- c(failures, if (inherits(error, "packageNotFoundError")) paste(title, "(needs metasens)") else title)
      NULL
    }
  )
  if (is.null(lines)) {
    return(invisible())
  }
  lines$verdict <- judge(lines, ours)
  lines$within <- NULL
  lines$reason[lines$verdict != "expected"] <- ""
  layout <- "  %-16s %14s %14s  %-8s  %s\n"
  cat(sprintf(layout, "", "pubbias", "R", "", "R's number is from"))
  cat(sprintf(
    layout, lines$quantity, sprintf("%.7g", lines$pubbias), sprintf("%.7g", lines$R), lines$verdict,
    paste0(lines$source, ifelse(nzchar(lines$reason), ": ", ""), lines$reason)
  ), sep = "")
  comparison <<- rbind(comparison, data.frame(analysis = title, lines, row.names = NULL))
}

start <- function(title) {
  versions <- vapply(packages, function(package) format(packageVersion(package)), "")
  cat(title, "\n", R.version.string, "; ", paste(packages, versions, collapse = ", "), "\n", guide, sep = "")
}

finish <- function(omissions) {
  count <- function(verdict) sum(comparison$verdict == verdict)
  cat(sprintf(
    "\nNumbers that agree: %d. That differ as expected: %d. That differ otherwise: %d.\n",
    count("agrees"), count("expected"), count("DIFFERS")
  ))
  cat(sprintf("  Look into: %s\n", unique(comparison$analysis[comparison$verdict == "DIFFERS"])), sep = "")
  cat(sprintf("  R could not run: %s\n", failures), sep = "")
  if (!has_metasens) omissions <- c(omissions, "metasens is not installed, so nothing was compared with it.")
  cat(sprintf("%s\n", omissions), sep = "")
}
