new <- d[c(9, 3, 20, 41), ]

test_that("terms have lm's values, names and order", {
  expect_as_in_r(lm(y ~ x * f + text + flag, d), new)
  expect_as_in_r(lm(y ~ 0 + f + x, d), new)
  expect_as_in_r(lm(y ~ f * factor(dose) + f:flag, d), new)
  expect_as_in_r(lm(y ~ f / x + I(z > 0), d), new)
  expect_as_in_r(lm(log(y) ~ (x + z + flag)^2 - x:z + I(x^2), d), new)
  expect_as_in_r(lm(y ~ poly(x, 2):f + splines::ns(z, df = 3) + scale(w), d), new)
  expect_as_in_r(lm(y ~ relevel(f, ref = "low") + I(text == "a") + day, d), new)
  expect_as_in_r(lm(y / n ~ (x > 3), d), new)
  expect_as_in_r(lm(y ~ 1, d), new)
})

test_that("a dot stands for the columns that have no other role", {
  part <- d[c("y", "x", "f", "id", "w")]
  expect_as_in_r(lm(y ~ ., part), new)
  expect_as_in_r(lm(y ~ (. - id - w)^2, part), new)
  fit <- quietly(wmlr(y ~ . | id, part, k = 1, weights = w, subset = x > 2))
  expect_equal(rownames(coef(fit)), c("(Intercept)", "x", "flow", "fhigh"))
})

test_that("a dot may stand for many columns", {
  wide <- withr::with_seed(1, as.data.frame(matrix(rnorm(1e5), 400)))
  fit <- quietly(wmlr(V1 ~ ., wide, k = 1, threads = 1, covariance = "none"))
  expect_equal(coef(fit)[, 1], coef(lm(V1 ~ ., wide)), tolerance = 1e-6)
})

test_that("R computes what the library cannot", {
  expect_as_in_r(lm(y ~ cut(x, c(0, 2, 4, 6)) + log(w, 3) + as.numeric(f), d), new)
  expect_as_in_r(lm(y ~ poly(x, z, degree = 2) + factor(w, 3:1), d), new)
  expect_as_in_r(lm(rank(y) ~ interaction(flag, text) + offset(tanh(z)), d), new)
  sqrt <- function(x) x^3
  expect_as_in_r(lm(y ~ sqrt(x), d), new)
  d$m <- cbind(a = d$x, b = d$z)
  expect_as_in_r(lm(y ~ m, d), d[1:3, ])
})

test_that("variables and constants come from the formula's environment", {
  degree <- 2L
  knots <- c(-1 / 3, 0.5)
  fits <- expect_as_in_r(
    lm(y ~ poly(x, degree) + splines::bs(z, knots = knots) + sin(2 * pi * w / 7), d), new
  )
  expect_length(fits$ours$recipes, 0)
  u <- d$y
  v <- d$f
  expect_as_in_r(lm(u ~ v + d$x))
  expect_as_in_r(lm(y ~ v, d))
  expect_as_in_r(lm(y ~ x + f, as.list(d)))
  expect_as_in_r(lm("y ~ x", list2env(d)))
})

test_that("new rows never borrow the environment's", {
  x <- d$x
  y <- d$y
  fit <- wmlr(y ~ tanh(x) + z, d, threads = 1)
  expect_refusal(predict(fit, d["z"]), "no column 'tanh\\(x\\)'; its columns are 'z'$")
  expect_equal(posteriors(fit, d[c("x", "z")]), predict(fit, type = "prior"))
})

test_that("the base is the first level among the rows that count", {
  expect_as_in_r(lm(y ~ f, d, subset = f != "mid"))
  d$y[d$f == "mid"] <- NA
  expect_as_in_r(lm(y ~ f, d))
  fit <- wmlr(x ~ f, d, k = 1, weights = as.numeric(f != "mid"))
  expect_equal(coef(fit)[, 1], coef(lm(x ~ f, d, subset = f != "mid")))
  expect_equal(unname(is.na(fitted(fit))), d$f == "mid")
})

test_that("every factor has treatment contrasts", {
  d$o <- ordered(d$f, levels(d$f))
  expected <- coef(lm(y ~ o, d, contrasts = list(o = "contr.treatment")))
  expect_equal(coef(wmlr(y ~ o, d, k = 1))[, 1], expected)
  contrasts(d$f) <- contr.sum(3)
  expect_warning(wmlr(y ~ f, d, k = 1), "contrasts of f are not used", class = "wmlr_warning")
})

test_that("times count in R's units", {
  d$time <- as.POSIXct("2024-03-01", tz = "UTC") + 86400 * d$x
  d$wait <- as.difftime(d$n, units = "mins")
  fits <- expect_as_in_r(lm(y ~ time + wait, d), d[1:3, ])
  in_hours <- transform(d, wait = as.difftime(n / 60, units = "hours"))
  expect_equal(predict(fits$ours, in_hours), fitted(fits$theirs))
  midnight <- data.frame(time = as.POSIXct("2024-03-02", tz = "UTC"), wait = d$wait[1])
  as_date <- transform(midnight, time = as.Date(time))
  expect_equal(predict(fits$ours, as_date), predict(fits$theirs, midnight))
  expect_as_in_r(lm(y ~ I(day > as.Date("2024-06-01")) + as.numeric(time), d))
})

test_that("names and levels may hold anything", {
  d$`body mass` <- d$x
  d$odd <- factor(d$f, labels = c("z \"q\" \\", "a]", "NA"))
  expect_as_in_r(lm(y ~ `body mass` * odd + log(`body mass`), d), d[1:3, ])
  d$f <- addNA(factor(d$f, c("mid", "low")))
  expect_as_in_r(lm(y ~ f, d))
})

test_that("text in another encoding is converted, and broken text is refused", {
  d$town <- ifelse(d$flag, "Bern", "Z\u00fcrich")
  latin <- transform(d, town = iconv(town, "UTF-8", "latin1"))
  fit <- wmlr(y ~ town, latin, k = 1)
  expect_equal(rownames(coef(fit))[2], "townZ\u00fcrich")
  expect_equal(predict(fit, d), fitted(lm(y ~ town, d)))
  skip_if(l10n_info()$`Latin-1`)
  Encoding(latin$town) <- "unknown"
  expect_refusal(wmlr(y ~ town, latin, k = 1), "'town' .* not UTF-8")
})

test_that("lme4's random term is the arguments group and random", {
  one <- function(formula, ...) quietly(wmlr(formula, d[c("y", "x", "id")], k = 1, ...))
  expected <- one(y ~ x | id, random = ~ 1 + x)
  for (formula in c(y ~ x + (1 + x | id), y ~ (x | id) + ., y ~ x + (x | factor(id)))) {
    fit <- one(formula)
    expect_equal(logLik(fit), logLik(expected))
    expect_equal(predict(fit, d), predict(expected, d))
  }
  fit <- quietly(wmlr(y ~ (1 | id), d, k = 1))
  expect_equal(logLik(fit), logLik(one(y ~ 1 | id, random = ~1)))
  expect_equal(logLik(quietly(update(fit, . ~ . + x))), logLik(one(y ~ x | id, random = ~1)))
})

test_that("a formula that cannot be read is refused with the cause", {
  expect_refusal(wmlr(y ~ absent, d), "object 'absent' not found")
  expect_refusal(wmlr(y ~ x * (1 | id), d), "add random effects")
  expect_refusal(wmlr(y ~ x + (x || id), d), "one term with one bar")
  expect_refusal(wmlr(y ~ (1 | id) + (1 | f), d), "one level of groups")
  expect_refusal(wmlr(y ~ (1 | f / id), d), "one level of groups")
  expect_refusal(wmlr(y ~ x + (1 | id), d, group = f), "given twice")
  expect_refusal(wmlr(y ~ x + (1 | id), d, random = ~x), "the argument random")
  expect_refusal(wmlr(y ~ (x | id), d), "for groups alone")
  expect_refusal(wmlr(y ~ x | z, d), "class_formula = ~ z")
  expect_refusal(wmlr(y ~ x | id, d, point_mass = 0), "class_formula = ~ id")
  expect_refusal(wmlr(y ~ x | id + w, d), "one level of groups")
  expect_refusal(wmlr(~x, d), "such as y ~ x")
  expect_refusal(wmlr(y ~ x^2, d), "I\\(x\\^2\\)")
  expect_refusal(wmlr(y ~ x, cbind(d, x = 1)), "2 columns called 'x'")
  expect_refusal(wmlr(text ~ x, d), "must be numeric")
  short <- 1:7
  expect_refusal(wmlr(y ~ short, d), "7 values, but the data has 240 rows")
})

test_that("text stays whole in a C locale", {
  withr::local_locale(c(LC_CTYPE = "C"))
  d$town <- factor(d$flag, labels = c("Z\u00fcrich", "Bern"))
  fit <- wmlr(y ~ town + I(town == "Z\u00fcrich"):x, d, k = 1)
  expect_match(fit$json, "Z\u00fcrich", fixed = TRUE)
  expect_equal(fitted(fit), fitted(lm(y ~ flag + flag:x, d)))
  Encoding(levels(d$town)) <- "unknown"
  expect_equal(predict(wmlr(y ~ town, d, k = 1), d), fitted(lm(y ~ flag, d)))
})

test_that("each formula finds variables in its own environment", {
  side_of <- function(u) ~u
  u <- d$x
  fit <- function(...) quietly(wmlr(y ~ x, d, seed = 1, starts = 2, threads = 1, ...))
  expect_equal(logLik(fit(class_formula = side_of(d$z))), logLik(fit(class_formula = ~z)))
  expect_equal(coef(fit(k = 1, weights = side_of(d$w)))[, 1], coef(lm(y ~ x, d, weights = w)))
  expect_refusal(wmlr(y ~ u, d, class_formula = side_of(d$z)), "'u' in class_formula is not")
  expect_refusal(fit(weights = side_of(d$w), class_formula = ~u), "'u' in class_formula is not")
})

test_that("logic keeps the rows whose answer R knows", {
  expect_as_in_r(lm(Wind ~ I(Ozone > 30 | Temp > 70), airquality), airquality)
  expect_as_in_r(lm(Wind ~ I(Ozone > 30 & Temp > 70), airquality), airquality)
  d$text[1:9] <- NA
  expect_as_in_r(lm(y ~ I(text %in% c("a", "b")), d), d)
})

test_that("a table of counts is data", {
  expect_as_in_r(glm(Freq ~ Hair + Eye, family = poisson, data = HairEyeColor))
})

test_that("a typo among numbers is named", {
  fit <- wmlr(y ~ x, d, k = 1)
  expect_refusal(predict(fit, data.frame(x = factor(3:4))), "'x' .* its numbers as text")
  d$y[7] <- "1O"
  expect_refusal(wmlr(y ~ x, d), "'y' .* '1O' among numbers")
})

test_that("factor() tells numbers apart as R does", {
  steps <- seq(0.1, 0.4, 0.1)
  typed <- data.frame(dose = c(0.1, 0.2, 0.3, 0.4), x = 1)
  d$dose <- rep_len(c(steps, typed$dose), nrow(d))
  expect_as_in_r(lm(y ~ factor(dose), d), typed)
  expect_as_in_r(lm(y ~ factor(dose) + x:I(dose > 0.3), d), typed)
  profile <- class_profiles(wmlr(y ~ x, d, 1), "factor(dose)", d)
  expect_equal(profile$level, levels(factor(d$dose)))
  d$dose <- steps
  fits <- expect_as_in_r(lm(y ~ factor(dose), d), typed)
  file <- withr::local_tempfile()
  expect_silent(write_wmlr(fits$ours, file))
  expect_equal(predict(read_wmlr(file), d), fitted(fits$theirs))
  d$dose <- typed$dose
  expect_as_in_r(lm(y ~ factor(dose), d), data.frame(dose = steps))
})

test_that("a matrix of time series is data", {
  expect_as_in_r(lm(DriversKilled ~ law + PetrolPrice, Seatbelts), Seatbelts)
})
