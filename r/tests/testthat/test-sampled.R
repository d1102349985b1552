test_that("a fit that asks a share of the groups is the full fit, without its errors", {
  set.seed(1)
  rows <- data.frame(x = rnorm(2000), id = rep(1:500, each = 4))
  rows$y <- ifelse(rows$id %% 3 == 0, -2, 2) * rows$x + rnorm(2000)
  expect_warning(
    sampled <- wmlr(y ~ x | id, rows, k = 2, participation = 0.25),
    "no standard errors"
  )
  full <- wmlr(y ~ x | id, rows, k = 2)
  expect_equal(coef(sampled), coef(full), tolerance = 0.01)
  expect_equal(predict(sampled), predict(full), tolerance = 0.01)
  expect_output(print(summary(sampled)), "25% of the groups")
})
