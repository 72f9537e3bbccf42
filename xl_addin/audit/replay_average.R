# ---- The Copas model averaged over scenarios ----

# Nothing here uses a package, except for the REML estimate behind the prior for tau. The posterior is summed
# over a plain product grid of p_large, p_small, rho, tau and theta.

# The Gauss-Legendre rule on (0, 1), by the method of Golub and Welsch. A range with no width needs one node.
legendre <- function(n, width = 1) {
  if (width == 0) {
    return(list(x = 0.5, w = 1))
  }
  i <- seq_len(n - 1)
  jacobi <- diag(0, n)
  jacobi[rbind(cbind(i, i + 1), cbind(i + 1, i))] <- i / sqrt(4 * i^2 - 1)
  roots <- eigen(jacobi, symmetric = TRUE)
  list(x = rev(roots$values + 1) / 2, w = rev(roots$vectors[1, ]^2))
}

midpoints <- function(ends, n) ends[1] + diff(ends) * (seq_len(n) - 0.5) / n

# The scenarios at places from 0 to 1 along each chance, p_small varying fastest. `prior` makes the pairs with
# p_small <= p_large uniform. The nodes of p_small crowd towards its low end, where most studies go missing.
scenarios_at <- function(data, ranges, small, large) {
  at <- expand.grid(small = small, large = large)
  p_large <- ranges$large[1] + diff(ranges$large) * at$large
  width <- pmin(ranges$small[2], p_large) - ranges$small[1]
  p_small <- ranges$small[1] + width * at$small^2
  u_small <- pmin(qnorm(p_small), 10)
  u_large <- ifelse(p_large < 1, qnorm(p_large), pmax(u_small, qnorm(0.9999)))
  share <- (1 / data$se - min(1 / data$se)) / diff(range(1 / data$se))
  list(
    u = outer(1 - share, u_small) + outer(share, u_large), p_small = p_small, p_large = pnorm(u_large),
    prior = if (diff(ranges$small) > 0) width * at$small else rep(1, nrow(at))
  )
}

# Copas and Shi's log-likelihood for one scenario and rho, with a row for each tau and a column for each theta.
# `distance` has each study's effect less theta, for every pair of tau and theta.
grid_loglik <- function(data, u, rho, tau, distance) {
  mills <- dnorm(u) / pnorm(u)
  sigma2 <- data$se^2 / (1 - rho^2 * mills * (u + mills))
  variance <- c(outer(sigma2, tau^2, "+"))
  r <- rho * sqrt(sigma2 / variance)
  z <- distance / sqrt(variance)
  terms <- pnorm((u + r * z) / sqrt(1 - r^2), log.p = TRUE) - (z^2 + log(variance)) / 2
  matrix(colSums(terms) - sum(pnorm(u, log.p = TRUE)), length(tau))
}

# The posterior's mass at every node. tau and theta are evenly spaced in asinh, to cover long tails.
posterior_grid <- function(data, prior, window, fineness) {
  n <- round(fineness * c(large = 2.4, small = 8, rho = 5, tau = 10, theta = 20))
  large <- legendre(n[["large"]], diff(prior$ranges$large))
  small <- legendre(n[["small"]], diff(prior$ranges$small))
  rho <- legendre(n[["rho"]] * diff(prior$signs))
  nodes <- list(
    theta = midpoints(window$theta, n[["theta"]]), tau = midpoints(window$tau, n[["tau"]]),
    rho = prior$signs[1] + diff(prior$signs) * rho$x, small = small$x, large = large$x
  )
  tau <- min(data$se) * sinh(nodes$tau)
  theta <- window$centre + window$unit * sinh(nodes$theta)
  distance <- outer(data$effect, rep(theta, each = length(tau)), "-")
  scenarios <- scenarios_at(data, prior$ranges, small$x, large$x)
  loglik <- array(0, c(length(tau), length(theta), length(rho$x), length(scenarios$prior)))
  for (scenario in seq_along(scenarios$prior)) {
    for (i in seq_along(rho$x)) {
      loglik[, , i, scenario] <- grid_loglik(data, scenarios$u[, scenario], rho_at(nodes$rho[i]), tau, distance)
    }
  }
  weights <- list(rho = rho$w * (1 - nodes$rho^2), scenario = c(outer(small$w, large$w)) * scenarios$prior)
  tau_weights <- dnorm(tau, sd = prior$tau) * cosh(nodes$tau)
  mass <- exp(loglik - max(loglik)) * (tau_weights %o% cosh(nodes$theta) %o% weights$rho %o% weights$scenario)
  margins <- lapply(c(tau = 1, theta = 2, rho = 3, scenario = 4), function(axis) apply(mass, axis, sum))
  list(nodes = nodes, weights = weights, margins = margins, window = window, size = length(mass) * nrow(data))
}

# The nodes crowd towards -1 and 1, where the likelihood changes fastest.
rho_at <- function(place) 0.9999 * (3 * place - place^3) / 2

# A spline through the logarithm of a density.
density_at <- function(nodes, density, places) {
  exp(spline(nodes, log(density + 1e-12 * max(density)), xout = places, method = "natural")$y)
}

weighted_quantile <- function(values, weights, chances = 0.5) {
  distinct <- sort(unique(values))
  if (length(distinct) == 1) {
    return(distinct)
  }
  weights <- c(rowsum(weights, match(values, distinct))) / sum(weights)
  approx(cumsum(weights) - weights / 2, distinct, chances, ties = mean, rule = 2)$y
}

posterior_summary <- function(data, prior, grid) {
  along <- function(axis, ends, weights = 1) {
    places <- midpoints(ends, 4000)
    list(x = places, w = density_at(grid$nodes[[axis]], grid$margins[[axis]] / weights, places))
  }
  theta <- along("theta", grid$window$theta)
  theta$x <- grid$window$centre + grid$window$unit * sinh(theta$x)
  limits <- weighted_quantile(theta$x, theta$w, c(0.025, 0.5, 0.975))
  above <- sum(theta$w[theta$x > 0]) / sum(theta$w)
  tau <- along("tau", grid$window$tau)
  rho <- along("rho", prior$signs, grid$weights$rho)

  small <- midpoints(0:1, 200)
  large <- midpoints(0:1, 40)
  fine <- scenarios_at(data, prior$ranges, small, large)
  density <- matrix(grid$margins$scenario / grid$weights$scenario, length(grid$nodes$small))
  density <- apply(density, 2, density_at, nodes = grid$nodes$small, places = small)
  weights <- c(t(apply(density, 1, density_at, nodes = grid$nodes$large, places = large))) * fine$prior
  c(
    estimate = limits[2], lower = limits[1], upper = limits[3], se = (limits[3] - limits[1]) / (2 * qnorm(0.975)),
    p = 2 * min(above, 1 - above), unpublished = weighted_quantile(colSums(1 / pnorm(fine$u) - 1), weights),
    p_small = weighted_quantile(fine$p_small, weights), p_large = weighted_quantile(fine$p_large, weights),
    tau = min(data$se) * sinh(weighted_quantile(tau$x, tau$w)),
    rho = if (prior$ranges$small[1] < 1) rho_at(weighted_quantile(rho$x, rho$w * (1 - rho$x^2))) else 0
  )
}

# The next grid covers the part of this one that holds any mass, and a node more on each side.
narrowed <- function(grid, found) {
  kept <- function(axis) {
    held <- range(which(grid$margins[[axis]] > 1e-6 * max(grid$margins[[axis]])))
    c(grid$window[[axis]][1], grid$nodes[[axis]], grid$window[[axis]][2])[held + c(0, 2)]
  }
  theta <- grid$window$centre + grid$window$unit * sinh(kept("theta"))
  centre <- found[["estimate"]]
  list(centre = centre, unit = found[["se"]], theta = asinh((theta - centre) / found[["se"]]), tau = kept("tau"))
}

# The grid is refined until the median and the limits stop moving, or the next one would take minutes.
copas_average <- function(data, prior, fit) {
  reach <- asinh((10 * prior$tau + 10 * max(data$se)) / fit$se)
  window <- list(
    centre = fit$beta[1], unit = fit$se, theta = c(-reach, reach), tau = c(0, asinh(6 * prior$tau / min(data$se)))
  )
  last <- NULL
  for (fineness in c(1, 1.3, 1.7, 2.2, 2.8, 3.5)) {
    grid <- posterior_grid(data, prior, window, fineness)
    found <- posterior_summary(data, prior, grid)
    moved <- if (is.null(last)) Inf else max(abs(found - last)[1:3]) / found[["se"]]
    if (moved < 0.005 || (is.finite(moved) && grid$size > 1e8)) break
    window <- narrowed(grid, found)
    last <- found
  }
  list(found = found, moved = moved)
}

replay$COPAS_BAYES <- function(data, options, ours) {
  fit <- pooled(data, "REML")
  least <- max(options$p_small_min, 1e-6)
  prior <- list(
    tau = 2 * sqrt(fit$tau2 + median(data$se)^2), signs = c(options$rho_from, options$rho_to),
    ranges = list(
      small = c(least, min(options$p_small_max, options$p_large_max)),
      large = c(max(options$p_large_min, least), options$p_large_max)
    )
  )
  average <- copas_average(data, prior, fit)
  source <- sprintf("base R's grid, whose last refinement moved it %.3f se", average$moved)
  lines <- do.call(lines_of, c(list(ours, source), average$found))
  lines$source[-1] <- if (average$moved > 0.01) "the same grid, which has not settled" else "the same grid"
  lines$within <- 0.02 * c(rep(ours$se, 4), min(1, 0.05 + 3 * ours$p), max(ours$unpublished, 0.5), 1, 1, ours$tau, 1)
  rbind(lines, line("tau_prior", ours$tau_prior, prior$tau, "metafor::rma()"))
}
