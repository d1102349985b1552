# Columns as haven makes them. Without haven, R knows nothing of their attributes.
labelled <- function(codes, labels, ...) {
  spss <- if (...length() > 0) "haven_labelled_spss"
  structure(codes, labels = labels, ..., class = c(spss, "haven_labelled"))
}

test_that("a labelled value is its code", {
  coded <- transform(d, g = as.double(w), ill = as.double(flag))
  named <- coded
  named$g <- labelled(coded$g, c(west = 1, other = 2, other = 3))
  named$ill <- labelled(coded$ill, c(survived = 0, died = 1))
  expect_equal(coef(wmlr(y ~ factor(g), named, 1))[, 1], coef(lm(y ~ factor(g), coded)))
  expect_equal(
    coef(wmlr(ill ~ g, named, 1, binomial))[, 1], coef(glm(ill ~ g, binomial, coded)),
    tolerance = 1e-6
  )
})

test_that("the codes that SPSS counts as missing are missing", {
  clean <- d
  clean$x[1:3] <- NA
  marked <- d
  codes <- replace(d$x, 1:3, c(6, -1, -2))
  marked$x <- labelled(codes, c(refused = 6), na_values = 6, na_range = c(-9, -1))
  for (formula in c(y ~ x, y ~ log(x), y ~ tanh(x))) {
    expect_warning(fit <- wmlr(formula, marked, 1), "3 rows dropped")
    expect_equal(coef(fit)[, 1], coef(lm(formula, clean)))
    expect_equal(quietly(predict(fit, marked)), predict(lm(formula, clean), clean))
  }
})
