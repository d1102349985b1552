set.seed(4)
amounts <- data.frame(x = rnorm(300), f = factor(rep(c("a", "b"), 150)))
amounts$cost <- rgamma(300, 3, 3 / exp(1 + amounts$x / 2))
amounts$value <- 2 + amounts$x + ifelse(amounts$f == "b", 1.5, 0.5) * rnorm(300)

test_that("one gamma class is glm's", {
  fit <- wmlr(cost ~ x, amounts, k = 1, family = Gamma("log"))
  peer <- glm(cost ~ x, Gamma("log"), amounts, control = list(epsilon = 1e-14))
  expect_equal(coef(fit)[, 1], coef(peer), tolerance = 1e-6)
  expect_error(wmlr(cost ~ x, amounts, k = 1, family = Gamma()), "only the log link")
})

test_that("a limit and a formula for sigma give optim's maximum", {
  fit <- wmlr(value ~ x, amounts, k = 1, lower_limit = 1, sigma_formula = ~f)
  deviance <- function(b) {
    mean <- b[1] + b[2] * amounts$x
    sd <- exp(b[3] + b[4] * (amounts$f == "b"))
    -2 * sum(ifelse(
      amounts$value <= 1, pnorm(1, mean, sd, log.p = TRUE), dnorm(amounts$value, mean, sd, TRUE)
    ))
  }
  peer <- optim(c(2, 1, 0, 0), deviance, method = "BFGS", control = list(reltol = 1e-14))
  expect_equal(as.numeric(logLik(fit)), -peer$value / 2, tolerance = 1e-8)
  expect_equal(coef(fit, "all")[["(log sigma: fb)@1"]], peer$par[4], tolerance = 1e-4)
  expect_gte(min(predict(fit, data.frame(x = -5, f = "b"))), 1)
})

test_that("formulas for theta and the extra zeros give optim's maximum", {
  counts <- transform(amounts, u = seq(1, 3, length.out = 300))
  counts$y <- with(counts, rnbinom(300, size = u^2, mu = exp(2 + x / 2)) * (runif(300) > 0.3))
  power <- 2
  fit <- wmlr(y ~ x, counts,
    k = 1, family = "negative-binomial", zero_inflated = TRUE,
    parameter_formula = list(theta ~ I(u^power), "zero_share ~ f")
  )
  deviance <- function(b) {
    zero <- plogis(b[5] + b[6] * (counts$f == "b"))
    count <- dnbinom(counts$y, exp(b[3] + b[4] * counts$u^2), mu = exp(b[1] + b[2] * counts$x))
    -2 * sum(log(zero * (counts$y == 0) + (1 - zero) * count))
  }
  control <- list(reltol = 1e-14, fnscale = 300, maxit = 500)
  peer <- optim(c(2, 0.5, 0, 0, 0, 0), deviance, method = "BFGS", control = control)
  expect_equal(as.numeric(logLik(fit)), -peer$value / 2, tolerance = 1e-8)
  b <- peer$par
  found <- predict(fit, data.frame(x = 1, u = 2, f = "b"))
  expect_equal(unname(found), plogis(-b[5] - b[6]) * exp(b[1] + b[2]), tolerance = 1e-4)
  odds <- subset(tidy(fit, exponentiate = TRUE), term == "(logit zero_share: fb)")
  expect_equal(odds$estimate, exp(b[6]), tolerance = 1e-3)
  expect_error(wmlr(y ~ x, counts, k = 1, parameter_formula = theta ~ u), "parameter_formula")
})
