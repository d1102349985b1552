visits <- local({
  set.seed(1)
  second <- rep(runif(120) < 0.35, each = 3)
  x <- rnorm(360)
  data.frame(
    id = rep(1:120, each = 3), x = x, ward = factor(sample(c("b", "a"), 360, TRUE), c("b", "a")),
    y = x + 2 * second + rnorm(360), n = rpois(360, exp(0.5 + 0.3 * x + second)),
    answer = ifelse(runif(360) < 0.3 + 0.5 * second, "yes", "no")
  )
})
gappy <- visits
gappy$y[1:40] <- gappy$n[31:70] <- gappy$answer[c(35, 100:120)] <- NA

three <- function(data, ...) {
  wmlr(
    list(y ~ x + ward | id, n ~ x, answer ~ 1), data,
    k = 2, family = list(gaussian, poisson(), "binomial"), starts = 3, seed = 1, ...
  )
}

test_that("several responses have the likelihood that flexmix finds", {
  skip_if_not_installed("flexmix")
  fit <- wmlr(list(y ~ x, n ~ x), visits, 2, c("gaussian", "poisson"), group = id, starts = 3)
  models <- list(flexmix::FLXMRglm(y ~ .), flexmix::FLXMRglm(n ~ ., family = "poisson"))
  peer <- flexmix::flexmix(~ x | id, visits, cluster = unname(classes(fit)), model = models)
  # Its sigma has a correction for degrees of freedom, so it stops just short of the maximum.
  expect_equal(fit$log_likelihood, peer@logLik, tolerance = 1e-4)
  expect_equal(
    unname(coef(fit)[c("n~(Intercept)", "n~x"), ]), unname(flexmix::parameters(peer)[[2]]),
    tolerance = 0.01
  )
})

test_that("only a row without any response is dropped", {
  expect_warning(fit <- three(gappy, na.action = na.exclude), "1 row dropped")
  expect_equal(nobs(fit), 359)
  expect_equal(
    row.names(coef(fit)),
    c("y~(Intercept)", "y~x", "y~warda", "n~(Intercept)", "n~x", "answer~(Intercept)")
  )
  expect_equal(unname(which(is.na(residuals(fit, response = "n")))), 31:70)
  expect_equal(unname(which(is.na(fitted(fit, response = 3)))), 35)
  expect_equal(posteriors(fit, gappy)[-35, ], posteriors(fit)[-35, ])
})

test_that("the methods answer for any of the responses", {
  fit <- three(visits, shared = list(~ward, NULL, NULL))
  expect_equal(coef(fit)["y~warda", 1], coef(fit)["y~warda", 2])
  line <- coef(fit)[c("n~(Intercept)", "n~x"), ]
  links <- predict(fit, visits[1:2, ], type = "link", response = "n", se.fit = TRUE)
  expect_equal(unname(links$fit), unname(cbind(1, visits$x[1:2]) %*% line))
  expect_true(all(links$se.fit > 0))
  curves <- class_curves(fit, "x", lowest = 0, highest = 1, points = 2, response = "n")
  expect_equal(curves$mean[1], exp(line[1, 1]))
  expect_equal(wald_test(fit, "n~x@1 = 0")$estimate[[1]], line[2, 1])
  expect_equal(fit_table(fit, "responses")[[2]], plogis(coef(fit)["answer~(Intercept)", 1]))
  expect_equal(colnames(simulate(fit, 2)$sim_2), c("y", "n", "answer"))
  expect_match(check_fit(fit)$text, "to which the model was fitted")
  expect_output(print(summary(fit)), "n~x")
  expect_equal(anova(fit, three(visits))$Df[2], 1)

  file <- tempfile()
  write_wmlr(fit, file)
  expect_equal(fitted(fit, response = "n"), predict(read_wmlr(file), visits, response = "n"))
  pdf(NULL)
  on.exit(dev.off())
  expect_no_error(plot(fit, response = "n"))
})

test_that("what has no meaning for several responses is refused", {
  refused <- function(call, reason) expect_error(call, reason, class = "wmlr_input_error")
  refused(three(visits, shared = list(~x, ~x)), "one for each of the 3 formulas")
  refused(three(visits, offset = x), "offset\\(\\) in a formula")
  refused(wmlr(list(y ~ x | id, n ~ x | ward), visits), "one column of groups")
  refused(terms(three(visits)), "no one set of terms")
  refused(predict(three(visits), response = "x"), "has only")
})
