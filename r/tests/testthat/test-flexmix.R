skip_if_not_installed("flexmix")

from_flexmix <- function(name) {
  get(utils::data(list = name, package = "flexmix", envir = environment()))
}

# flexmix runs to the optimum that lies nearest to our classes.
expect_as_in_flexmix <- function(ours, ..., tolerance = 1e-4) {
  control <- list(tolerance = 1e-9, iter.max = 300, minprior = 0)
  theirs <- flexmix::flexmix(..., cluster = classes(ours), control = control)
  testthat::expect_equal(c(logLik(ours)), theirs@logLik, tolerance = tolerance)
  testthat::expect_equal(attr(logLik(ours), "df"), theirs@df)
  testthat::expect_equal(
    unname(posteriors(ours)), unname(flexmix::posterior(theirs)),
    tolerance = 100 * tolerance
  )
  theirs
}

test_that("normal and Poisson mixtures are flexmix's", {
  rows <- from_flexmix("NPreg")
  ours <- wmlr(yn ~ x + I(x^2), rows, seed = 1, threads = 1)
  # flexmix corrects its noise levels for degrees of freedom.
  theirs <- expect_as_in_flexmix(ours, yn ~ x + I(x^2), rows, tolerance = 1e-3)
  expect_equal(unname(coef(ours)), unname(flexmix::parameters(theirs)[1:3, ]), tolerance = 0.01)

  ours <- quietly(wmlr(yp ~ x, rows, family = poisson, seed = 1, threads = 1))
  model <- flexmix::FLXMRglm(family = "poisson")
  theirs <- expect_as_in_flexmix(ours, yp ~ x, rows, model = model)
  expect_equal(unname(coef(ours)), unname(flexmix::parameters(theirs)), tolerance = 1e-3)
  expect_equal(c(fitted(ours, "components")), c(flexmix::fitted(theirs)), tolerance = 1e-3)
  searched <- withr::with_seed(1, flexmix::flexmix(yp ~ x, rows, k = 2, model = model))
  expect_gte(c(logLik(ours)), searched@logLik)
})

test_that("groups and shared terms are flexmix's", {
  rows <- from_flexmix("betablocker")
  ours <- quietly(wmlr(
    cbind(Deaths, Total - Deaths) ~ Treatment | Center, rows, 3, binomial,
    shared = ~Treatment, seed = 1, threads = 1
  ))
  expect_as_in_flexmix(
    ours, cbind(Deaths, Total - Deaths) ~ 1 | Center, rows,
    model = flexmix::FLXMRglmfix(family = "binomial", fixed = ~Treatment)
  )
})

test_that("class covariates are flexmix's", {
  rows <- from_flexmix("patent")
  ours <- quietly(wmlr(Patents ~ lgRD, rows, 3, poisson, class_formula = ~RDS, seed = 1))
  expect_as_in_flexmix(
    ours, Patents ~ lgRD, rows,
    model = flexmix::FLXMRglm(family = "poisson"), concomitant = flexmix::FLXPmultinom(~RDS)
  )
})
