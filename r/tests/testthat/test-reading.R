expect_line_of <- function(fit, rows) {
  expect_equal(as.vector(coef(fit)), unname(coef(lm(y ~ x, rows))), tolerance = 1e-6)
  expect_equal(fitted(fit), fitted(lm(y ~ x, rows)), tolerance = 1e-6)
}

test_that("a code for a missing value stops the fit until it is called missing or real", {
  coded <- d
  coded$x[5] <- -999
  expect_error(wmlr(y ~ x, coded, 1), "row 5: .* na='x=-999', .* real='x=-999'")
  for (code in list(-999, "x=-999", c(x = -999), list(x = c(99, -999)))) {
    fit <- suppressWarnings(wmlr(y ~ x, coded, 1, na = code))
    expect_line_of(fit, d[-5, ])
    expect_equal(unname(which(is.na(predict(fit, coded)))), 5)
    expect_line_of(suppressWarnings(wmlr(y ~ x, coded, 1, real = code)), coded)
  }
  expect_error(wmlr(y ~ x, coded, 1, na = c(X = -999)), "na names the column 'X'")
})

test_that("a row of totals stops the fit until it is dropped or kept", {
  rows <- d[c("x", "y")]
  summed <- rbind(rows, Total = colSums(rows))
  expect_error(wmlr(y ~ x, summed, 1), "row 241: .* totals='drop' .* totals='keep'")
  expect_match(capture_warnings(wmlr(y ~ x, summed, 1, totals = "drop"))[1], "row 241")
  expect_line_of(suppressWarnings(wmlr(y ~ x, summed, 1, totals = "drop")), rows)
  expect_line_of(suppressWarnings(wmlr(y ~ x, summed, 1, totals = "keep")), summed)
})

test_that("a model of dates takes no numbers in their place", {
  fit <- suppressWarnings(wmlr(y ~ day, d, 1))
  expect_equal(predict(fit, d), predict(lm(y ~ day, d)), tolerance = 1e-6)
  expect_error(predict(fit, data.frame(day = 45400)), "the model was fitted on dates")
})
