family_rows <- function(n = 200) {
  set.seed(1)
  d <- data.frame(x = rnorm(n), g = factor(sample(c("b", "a"), n, TRUE), c("b", "a")))
  d$answer <- cut(d$x + rlogis(n), c(-Inf, -1, 0, 2, Inf), c("never", "rarely", "often", "always"))
  life <- exp(1 + d$x / 2) * rexp(n)^0.7
  followed <- runif(n, 0, 8)
  transform(d, life = life, time = pmin(life, followed), status = 1 + (life < followed))
}

test_that("an ordinal fit is polr's, with the first threshold as an intercept", {
  skip_if_not_installed("MASS")
  d <- family_rows()
  for (method in c("logistic", "probit")) {
    family <- if (method == "probit") "ordinal-probit" else "ordinal-logit"
    fit <- wmlr(answer ~ x + g, d, k = 1, family = family, covariance = "observed")
    peer <- MASS::polr(
      answer ~ x + g, d, method = method, Hess = TRUE, control = list(reltol = 1e-14)
    )
    expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-8)
    found <- fit$estimates
    expect_equal(found$estimate[1:3], unname(c(-peer$zeta[1], coef(peer))), tolerance = 1e-4)
    expect_equal(found$estimate[4:5], unname(peer$zeta[-1] - peer$zeta[1]), tolerance = 1e-4)
    expect_equal(found$std_error[2:3], unname(sqrt(diag(vcov(peer)))[1:2]), tolerance = 1e-3)
    expect_equal(predict(fit, d), drop(predict(peer, d, "probs") %*% 1:4), tolerance = 1e-4)
    expect_equal(residuals(fit), as.integer(d$answer) - fitted(fit))
  }
  computed <- wmlr(factor(as.integer(answer)) ~ x + g, d, k = 1, family = "ordinal-probit")
  expect_equal(logLik(computed), logLik(fit))
})

test_that("survival times are fitted as by survreg, in any of its codings", {
  skip_if_not_installed("survival")
  d <- family_rows()
  d$outcome <- survival::Surv(d$time, d$status)
  for (family in c("weibull", "lognormal")) {
    peer <- survival::survreg(outcome ~ x + g, d, dist = family)
    fit <- wmlr(Surv(time, status) ~ x + g, d, k = 1, family = family, covariance = "observed")
    expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-8)
    expect_equal(fit$estimates$estimate[1:4], unname(c(coef(peer), peer$scale)), tolerance = 1e-5)
    errors <- unname(sqrt(diag(vcov(peer)))[1:3])
    expect_equal(fit$estimates$std_error[1:3], errors, tolerance = 1e-5)
    bounds <- predict(fit, d[c("x", "g")], interval = "prediction", level = 0.8)
    expect_equal(bounds[, "upr"], predict(peer, d, "quantile", p = 0.9), tolerance = 1e-5)
  }
  for (formula in c(outcome ~ x + g, survival::Surv(event = status == 2, time = time) ~ x + g)) {
    expect_equal(logLik(wmlr(formula, d, k = 1, family = "lognormal")), logLik(fit))
  }
  expect_refusal(wmlr(Surv(x, time, status) ~ g, d, k = 1, family = "weibull"), "right")
})

test_that("a logged response is predicted on its original scale", {
  d <- family_rows()
  fit <- wmlr(log(life) ~ x, d, k = 1)
  direct <- wmlr(life ~ x, d, k = 1, family = "lognormal")
  expect_equal(predict(fit, d, original_scale = TRUE), predict(direct, d), tolerance = 1e-6)
  expect_equal(
    class_curves(fit, "x", original_scale = TRUE)$upper, class_curves(direct, "x")$upper,
    tolerance = 1e-5
  )
})

test_that("a beta-binomial's fitted values and residuals are shares", {
  d <- transform(family_rows(), hits = rbinom(200, 10, rbeta(200, 2, 3)))
  fit <- wmlr(cbind(hits, 10 - hits) ~ x, d, k = 1, family = "beta-binomial")
  expect_equal(unname(fitted(fit) + residuals(fit)), d$hits / 10)
  expect_true(all(fitted(fit) < 1))
})
