# Writes rows.csv and expected.csv. Run it in this folder, with glmmTMB and pscl installed.

# Of sinh(tail * asinh(Z) + skew), by the Bessel functions of Jones and Pewsey (2009).
moments <- function(skew, tail) {
  k <- function(order) besselK(0.25, order, expon.scaled = TRUE)
  p <- function(q) (k((q + 1) / 2) + k((q - 1) / 2)) / sqrt(8 * pi)
  mean <- sinh(skew) * p(tail)
  list(mean = mean, deviation = sqrt((cosh(2 * skew) * p(2 * tail) - 1) / 2 - mean^2))
}

set.seed(11)
n <- 600
rows <- data.frame(x = round(rnorm(n), 2), u = round(runif(n, 0, 4), 2), f = c("a", "b", "c"))
rows <- within(rows, {
  w <- rep(1:2, length.out = n)
  kept <- runif(n) > plogis(-1.5 + 0.7 * x + (f == "b"))
  spread <- rnbinom(n, size = exp(1.5 - 0.5 * u), mu = exp(2 + 0.4 * x))
  inflated_spread <- spread * kept
  inflated <- rpois(n, exp(1 + 0.4 * x)) * kept
  precision <- exp(1 + 0.5 * u)
  share <- round(rbeta(n, precision * plogis(x / 3), precision * plogis(-x / 3)), 4)
  successes <- rbinom(n, 15, share)
  heavy <- round(x + exp(0.2 * x) * rt(n, exp(0.5 + 0.4 * u)), 3)
  of <- moments(0.3 * (u - 2), exp(0.15 * x))
  noise <- sinh(exp(0.15 * x) * asinh(rnorm(n)) + 0.3 * (u - 2))
  lopsided <- round(x + (noise - of$mean) / of$deviation, 3)
  rm(kept, precision, of, noise)
})
write.csv(rows, "rows.csv", row.names = FALSE, quote = FALSE)

# Each gives the coefficients of the mean and then of the parameters, in wmlr's order.
result <- function(model, log_likelihood, estimate, covariance) {
  data.frame(
    model = model, log_likelihood = as.numeric(log_likelihood), estimate = unname(estimate),
    std_error = sqrt(diag(covariance))
  )
}

by_tmb <- function(model, formula, ...) {
  fit <- glmmTMB::glmmTMB(formula, rows, ...)
  order <- order(match(names(fit$fit$par), c("beta", "betad", "betazi")))
  result(model, logLik(fit), fit$fit$par[order], fit$sdr$cov.fixed[order, order])
}

by_optim <- function(model, start, log_densities) {
  control <- list(reltol = 1e-15, maxit = 1000, ndeps = rep(1e-4, length(start)))
  loss <- function(b) -mean(log_densities(b))
  fit <- optim(start, loss, method = "BFGS", control = control, hessian = TRUE)
  result(model, -n * fit$value, fit$par, solve(n * fit$hessian))
}

skewed <- function(b) {
  skew <- b[4] + b[5] * rows$u
  tail <- exp(b[6] + b[7] * rows$x)
  of <- moments(skew, tail)
  z <- of$mean + of$deviation * (rows$lopsided - b[1] - b[2] * rows$x) / exp(b[3])
  arc <- (asinh(z) - skew) / tail
  dnorm(sinh(arc), log = TRUE) + log(cosh(arc) * of$deviation / (tail * sqrt(1 + z^2))) - b[3]
}

heavy <- function(b) {
  log_sigma <- b[3] + b[4] * rows$x
  z <- (rows$heavy - b[1] - b[2] * rows$x) / exp(log_sigma)
  dt(z, exp(b[5] + b[6] * rows$u), log = TRUE) - log_sigma
}

zip <- pscl::zeroinfl(inflated ~ x | x + f, rows, weights = w, reltol = 1e-15)
nbinom2 <- glmmTMB::nbinom2()
betabinomial <- glmmTMB::betabinomial()
expected <- rbind(
  by_tmb("theta", spread ~ x, nbinom2, dispformula = ~ u + f),
  by_tmb("both", inflated_spread ~ x, nbinom2, dispformula = ~u, ziformula = ~ x + f),
  result("zeros", logLik(zip), coef(zip), vcov(zip)),
  by_tmb("successes", cbind(successes, 15 - successes) ~ x, betabinomial, dispformula = ~u),
  by_tmb("shares", share ~ x, glmmTMB::beta_family(), dispformula = ~u),
  by_optim("heavy", c(0, 1, 0, 0.2, 0.5, 0.4), heavy),
  by_optim("lopsided", c(0, 1, 0, -0.6, 0.3, 0, 0.15), skewed)
)
expected[-1] <- signif(expected[-1], 10)
write.csv(expected, "expected.csv", row.names = FALSE, quote = FALSE)
