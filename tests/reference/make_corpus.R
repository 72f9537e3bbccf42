# Makes the reference corpus from R's own packages: Rscript make_corpus.R FOLDER [NAME]...
#
# It needs meta, metafor, metadat and jsonlite. What needs metasens is left out without it.

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) stop("Give the folder to write to.", call. = FALSE)
has_metasens <- suppressMessages(requireNamespace("metasens", quietly = TRUE))

# limitmeta() makes a further fit with meta's default method, which can fail. No result rests on it.
invisible(meta::settings.meta(method.tau = "DL"))

# The reviewers' script already has metafor at tight tolerances, and the Copas fitting rule in R.
replay <- list()
for (part in c("methods", "average", "copas")) {
  source(file.path(here, "..", "..", "xl_addin", "audit", sprintf("replay_%s.R", part)))
}

# ---- The studies. corpus.tsv calls these on a data set's columns ----

given <- function(effect, se) data.frame(effect = c(effect), se = c(se))
correlations <- function(r, n) given(atanh(r), 1 / sqrt(n - 3))
counts <- function(events_t, n_t, events_c, n_c) data.frame(events_t, n_t, events_c, n_c)
means <- function(mean_t, sd_t, n_t, mean_c, sd_c, n_c) data.frame(mean_t, sd_t, n_t, mean_c, sd_c, n_c)

from_counts <- function(data, measure) binary(data, list(measure = measure), RR.Cochrane = TRUE)

studies_of <- function(entry) {
  package <- if (startsWith(entry$dataset, "dat.")) "metadat" else "metasens"
  source <- get(data(list = entry$dataset, package = package, envir = environment()))
  data <- na.omit(eval(str2lang(entry$studies), as.data.frame(source)))
  if ("events_t" %in% names(data)) {
    fit <- from_counts(data, entry$measure)
    data <- cbind(given(fit$TE, fit$seTE), data)
  } else if ("mean_t" %in% names(data)) {
    sizes <- with(data, metafor::escalc(
      entry$measure, m1i = mean_t, sd1i = sd_t, n1i = n_t, m2i = mean_c, sd2i = sd_c, n2i = n_c
    ))
    data <- cbind(given(sizes$yi, sqrt(sizes$vi)), data)
  }
  data <- data[is.finite(data$effect) & is.finite(data$se) & data$se > 0, ]
  cbind(study = paste("Study", seq_len(nrow(data))), data)
}

# ---- R's results ----

estimate_of <- function(fit) list(estimate = fit$beta[1], se = fit$se)

pooling <- function(data, method) {
  fit <- pooled(data, method)
  i2 <- 100 * max(0, 1 - (fit$k - 1) / fit$QE)
  found <- c(estimate_of(fit), tau2 = fit$tau2, Q = fit$QE, Q_p = fit$QEp, I2_percent_from_Q = i2)
  if (method != "REML") {
    return(found)
  }
  knha <- pooled(data, method, test = "knha")
  predicted <- generic(data)
  c(found, list(
    hartung_knapp = list(lower = knha$ci.lb, upper = knha$ci.ub, p = knha$pval),
    prediction_interval = list(t_k_minus_1_meta = c(predicted$lower.predict, predicted$upper.predict))
  ))
}

regression <- function(fit, method) {
  test <- meta::metabias(fit, method.bias = method, k.min = 3)
  list(
    intercept = test$estimate[[1]], se = test$estimate[[2]], p = test$pval,
    limit_estimate = test$intercept, limit_se = test$se.intercept
  )
}

intercept <- function(data, predictor) {
  row <- coef(summary(metafor::regtest(data$effect, sei = data$se, model = "lm", predictor = predictor)$fit))[1, ]
  list(intercept = row[[1]], se = row[[2]], p = row[[4]])
}

filled <- function(data, method) {
  sapply(c("L0", "R0"), simplify = FALSE, function(estimator) {
    fit <- metafor::trimfill(pooled(data, method), estimator = estimator)
    c(side = fit$side, k0 = fit$k0, estimate_of(fit))
  })
}

stepped <- function(data) {
  sign <- if (pooled(data, "REML")$beta[1] > 0) 1 else -1
  significant <- sum(sign * data$effect / data$se > qnorm(0.975))
  found <- list(k_per_interval = c(significant, nrow(data) - significant))
  if (0 %in% found$k_per_interval) {
    return(found)
  }
  fit <- metafor::selmodel(
    pooled(data, "ML"),
    type = "stepfun", steps = 0.025, alternative = if (sign > 0) "greater" else "less"
  )
  c(found, estimate_of(fit), loglik = fit$ll)
}

scenario <- function(data, p_small, p_large) {
  gamma1 <- (qnorm(p_large) - qnorm(p_small)) / diff(range(1 / data$se))
  gamma <- c(qnorm(p_small) - gamma1 / max(data$se), gamma1)
  fit <- copas_by_rule(data, gamma, c(-1, 1))
  list(
    p_small = p_small, p_large = p_large, gamma0 = gamma[1], gamma1 = gamma1, estimate = fit$theta,
    loglik = fit$loglik, p_residual = fit$p_residual, unpublished = sum(1 / pnorm(gamma[1] + gamma1 / data$se) - 1)
  )
}

of_counts <- function(data, measure) {
  own <- from_counts(data, measure)
  odds <- from_counts(data, "OR")
  exact <- with(data, metafor::rma.mh(ai = events_t, n1i = n_t, ci = events_c, n2i = n_c, measure = measure))
  list(
    harbord_on_OR = regression(odds, "Harbord"), peters_on_OR = regression(odds, "Peters"),
    peters = regression(own, "Peters"),
    mantel_haenszel = list(
      metafor = estimate_of(exact), meta_corrected = list(estimate = own$TE.common, se = own$seTE.common)
    )
  )
}

of_metasens <- function(data) {
  fit <- generic(data)
  limit <- metasens::limitmeta(fit)
  bound <- metasens::orbbound(fit, k.suspect = c(1, 5, 10))
  list(
    lfk_index = metasens::lfkindex(data$effect, data$se)$lfkindex,
    limitmeta = list(
      estimate = limit$TE.adjust, se = limit$seTE.adjust, Q_small = limit$Q.small, Q_resid = limit$Q.resid
    ),
    orbbound = list(left = bound$left, missing = c(1, 5, 10), random_estimate = tail(bound$random$TE, 3))
  )
}

results_of <- function(data, measure) {
  begg <- meta::metabias(generic(data), method.bias = "Begg", k.min = 3)
  ranks <- metafor::ranktest(data$effect, sei = data$se)
  chances <- list(p_small = c(0.9, 0.7, 0.5, 0.35, 0.2), p_large = c(0.99, 0.99, 0.95, 0.95, 0.9))
  c(
    list(
      measure = measure, has_tied_effects = anyDuplicated(data$effect) > 0,
      pooled = sapply(c("common", "DL", "REML", "ML", "PM"), pooling, data = data, simplify = FALSE),
      egger = regression(generic(data), "Egger"),
      begg_meta = list(se = begg$estimate[[2]], p = begg$pval),
      begg_metafor = list(kendall_tau = ranks$tau, p = ranks$pval),
      pet = intercept(data, "sei"), peese = intercept(data, "vi"),
      trimfill = list(common = filled(data, "common"), REML = filled(data, "REML")),
      selmodel_stepfun = stepped(data),
      copas = list(fixed = Map(scenario, list(data), chances$p_small, chances$p_large))
    ),
    if ("events_t" %in% names(data)) of_counts(data, measure),
    if (has_metasens) of_metasens(data)
  )
}

# ---- Writing ----

folder <- file.path(arguments[1], "corpus")
dir.create(folder, recursive = TRUE, showWarnings = FALSE)
index <- read.delim(file.path(here, "corpus.tsv"), quote = "", row.names = "name")
for (name in if (length(arguments) > 1) arguments[-1] else rownames(index)) {
  entry <- index[name, ]
  if (!startsWith(entry$dataset, "dat.") && !has_metasens) {
    message(name, ": left out, since its data are in metasens")
    next
  }
  data <- suppressWarnings(studies_of(entry))
  results <- suppressWarnings(results_of(data, entry$measure))
  data[-1] <- lapply(data[-1], sprintf, fmt = "%.17g")
  write.csv(data, file.path(folder, paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
  jsonlite::write_json(results, file.path(folder, paste0(name, ".json")), auto_unbox = TRUE, digits = NA)
  message(name, ": ", nrow(data), " studies")
}
