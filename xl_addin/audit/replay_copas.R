# ---- The Copas model ----

# metasens's function is minus the log-likelihood, without the two terms that no estimate depends on.
copas_loglik <- function(data, gamma, theta, rho, tau, slope = 0) {
  effects <- data$effect - slope * data$se
  if (!has_metasens) {
    u <- gamma[1] + gamma[2] / data$se
    return(grid_loglik(data, u, rho, tau, cbind(effects - theta))[1] - nrow(data) * log(2 * pi) / 2)
  }
  minus <- metasens:::copas.loglik.without.beta(c(theta, rho, tau), gamma = gamma, TE = effects, seTE = data$se)
  -minus - sum(log(2 * pi) / 2 + pnorm(gamma[1] + gamma[2] / data$se, log.p = TRUE))
}

# The highest maximum from several starts, or the nearest to `from`. `theta` pins the effect, and `sloped`
# lets the mean rise with the standard error. The search runs in units that suit any scale of effects.
copas_maximum <- function(data, gamma, signs, bound = 0.99, theta = NULL, sloped = FALSE, from = NULL) {
  centre <- weighted.mean(data$effect, 1 / (data$se^2 + var(data$effect)))
  unit <- sqrt(1 / sum(1 / (data$se^2 + var(data$effect))))
  smallest <- min(data$se)
  point <- function(x) {
    slope <- if (sloped) x[4] * unit / sd(data$se) else 0
    mean_effect <- if (is.null(theta)) centre + unit * x[1] - slope * mean(data$se) else theta
    list(theta = mean_effect, rho = tanh(x[2]), tau = smallest * sqrt(expm1(max(x[3], 0))), slope = slope)
  }
  cost <- function(x) {
    value <- if (anyNA(x)) NA else -do.call(copas_loglik, c(list(data, gamma), point(x)))
    if (is.finite(value)) value else 1e100
  }
  reach <- atanh(bound) * signs
  starts <- if (is.null(from)) {
    z <- unique(pmin(pmax(atanh(c(-0.99, -0.85, -0.3, 0.3, 0.85, 0.99)), reach[1]), reach[2]))
    as.matrix(expand.grid(0, z, log1p(c(0, 0.1, 1) * var(data$effect) / smallest^2), 0))
  } else {
    # Near 1 the likelihood is flat in atanh(rho), so a point on its old bound is also tried on the new one.
    rbind(from$x, if (abs(from$rho) > from$bound - 1e-6) replace(from$x, 2, sign(from$rho) * atanh(bound)))
  }
  free <- c(is.null(theta), reach[1] < reach[2], TRUE, sloped)
  lower <- c(-Inf, reach[1], 0, -Inf)[free]
  upper <- c(Inf, reach[2], 100, Inf)[free]
  climbs <- lapply(seq_len(nrow(starts)), function(row) {
    start <- unname(starts[row, ])
    # The best mean for this start comes first, or the climb would leave a peak at a large rho at once.
    means <- free & c(TRUE, FALSE, FALSE, TRUE)
    if (any(means)) start[means] <- nlminb(start[means], function(x) cost(replace(start, means, x)))$par
    found <- nlminb(start[free], function(x) cost(replace(start, free, x)), lower = lower, upper = upper)
    x <- replace(start, free, found$par)
    c(point(x), list(x = x, bound = bound, loglik = -found$objective))
  })
  climbs[[which.max(vapply(climbs, function(climb) climb$loglik, 0))]]
}

# NULL lets metasens choose.
missing_left <- function(direction) if (isTRUE(direction != "either")) direction == "higher"

# copas() fits a grid, so the scenario is made a corner of one. It refuses a grid with no selection anywhere.
copas_as_it_stands <- function(data, gamma, direction) {
  corners <- c(gamma[1], if (gamma[1] > 3) 0 else gamma[1] + 0.1)
  fit <- metasens::copas(
    generic(data),
    gamma0.range = sort(corners), gamma1.range = gamma[2] + c(0, 0.1 * min(data$se)), ngrid = 2,
    left = missing_left(direction)
  )
  fit$TE.contour[which(sort(corners) == gamma[1]), 1]
}

why_copas_differs <- function(data, gamma, signs, theta, loglik) {
  there <- copas_maximum(data, gamma, c(-1, 1), bound = 0.9999, theta = theta)
  gain <- there$loglik - loglik
  if (gain > 0 && !sign(there$rho) %in% c(0, signs)) {
    "has rho on the other side, which it cannot be told to avoid"
  } else if (gain <= 0) {
    sprintf("stopped lower, by at least %.2g in log-likelihood", -gain)
  } else if (abs(there$rho) > 0.99) {
    sprintf("on a spike beyond |rho| = 0.99, higher by %.2g", gain)
  }
}

copas_line <- function(data, gamma, signs, options, ours) {
  plain <- tryCatch(copas_as_it_stands(data, gamma, options$direction), error = function(error) NA)
  reason <- if (is.na(plain)) "failed" else why_copas_differs(data, gamma, signs, plain, ours$loglik)
  line("estimate", ours$estimate, plain, "metasens::copas()", reason)
}

copas_by_rule <- function(data, gamma, signs) {
  first <- last <- copas_maximum(data, gamma, signs)
  if (abs(first$rho) > 0.99 - 1e-6) {
    for (bound in c(0.995, 0.998, 0.999, 0.9999)) last <- copas_maximum(data, gamma, signs, bound, from = last)
  }
  side <- if (first$rho == 0) signs else sort(c(0, sign(first$rho)))
  residual <- 2 * (copas_maximum(data, gamma, side, sloped = TRUE)$loglik - first$loglik)
  c(last, first_loglik = first$loglik, p_residual = pchisq(max(residual, 0), 1, lower.tail = FALSE))
}

replay$COPAS_ADJ <- function(data, options, ours) {
  gamma <- c(options$gamma0, options$gamma1)
  signs <- c(options$rho_from, options$rho_to)
  fit <- copas_by_rule(data, gamma, signs)
  twice_drop <- function(theta) {
    if (is.na(theta)) NA else max(0, 2 * (fit$first_loglik - copas_maximum(data, gamma, signs, theta = theta)$loglik))
  }
  chance <- pnorm(gamma[1] + gamma[2] / data$se)
  n <- 1.5 * sqrt(nrow(data))
  threshold <- n * log1p(qt(0.975, n - 1)^2 / (n - 1))
  rbind(
    if (has_metasens) copas_line(data, gamma, signs, options, ours),
    lines_of(ours, paste(if (has_metasens) "metasens's" else "this script's", "likelihood, pubbias's rule"),
      estimate = fit$theta, rho = fit$rho, tau = fit$tau, loglik = fit$loglik,
      p = 2 * pt(-sqrt((n - 1) * expm1(twice_drop(0) / n)), n - 1), p_residual = fit$p_residual
    ),
    line("loglik", ours$loglik, copas_loglik(data, gamma, ours$estimate, ours$rho, ours$tau), "at pubbias's point"),
    line("twice the drop", threshold, twice_drop(ours$lower), "at pubbias's lower limit"),
    line("twice the drop", threshold, twice_drop(ours$upper), "at pubbias's upper limit"),
    lines_of(ours, "pnorm()", unpublished = sum(1 / chance - 1), p_small = min(chance), p_large = max(chance)),
    if (has_metasens && !is.null(options$automatic)) automatic_choice(data, options, ours)
  )
}

automatic_choice <- function(data, options, ours) {
  left <- missing_left(options$automatic)
  chosen <- tryCatch(metasens::copas(generic(data), left = left)$TE.adjust, error = function(error) NA)
  reason <- if (is.na(chosen)) "metasens chose no scenario" else "metasens chooses its own scenario"
  line("estimate", ours$estimate, chosen, "metasens::copas(), automatic", reason)
}

replay$COPAS_MOMENT <- function(data, options, ours) {
  u <- options$gamma0 + options$gamma1 / data$se
  data$bias <- data$se * dnorm(u) / pnorm(u)
  fit <- lm(if (ours$unpublished > 0) effect ~ bias else effect ~ 1, data, weights = 1 / se^2)
  lines_of(ours, "lm()", estimate = coef(fit)[[1]], rho = c(coef(fit), 0)[[2]], unpublished = sum(1 / pnorm(u) - 1))
}
