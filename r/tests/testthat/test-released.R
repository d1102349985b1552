# Release 0.2.0 saved these fits of simulated rows, with what it answered from them. Never write
# the file anew.
released <- readRDS(test_path("released", "fits_v2.rds"))

test_that("a released fit answers as it did", {
  expect_named(released$fits, c("computed", "random", "counts", "binomial"))
  for (name in names(released$fits)) {
    fit <- released$fits[[name]]
    answers <- list(
      coef = coef(fit, "all"), vcov = vcov(fit), logLik = as.numeric(logLik(fit)),
      fitted = fitted(fit), residuals = residuals(fit),
      predict = predict(fit, released$rows, interval = "prediction", level = 0.9),
      posteriors = posteriors(fit, released$rows)
    )
    expect_equal(answers, released$answers[[name]], tolerance = 1e-9, label = name)
  }
})

test_that("a released fit is summarised, checked, reported and written as a model file", {
  file <- withr::local_tempfile()
  for (fit in c(released$fits, released$fits$binomial$each_k)) {
    expect_output(print(summary(fit)), "Intercept")
    expect_true("(Intercept)" %in% tidy(fit)$term)
    expect_equal(is.na(glance(fit)$relative_entropy), max(tidy(fit)$component) == 1)
    quietly(write_report(fit, file, check_fit(fit)))
    expect_match(paste(readLines(file), collapse = ""), "<svg")
    quietly(write_wmlr(fit, file))
    expect_equal(logLik(read_wmlr(file)), logLik(fit))
  }
})

test_that("a released fit has random effects", {
  expect_true("(Intercept)" %in% names(ranef(released$fits$random)))
})
