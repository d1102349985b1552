test_that("every option of the library is an argument", {
  keywords <- checked(.Call(C_fit_keywords))
  expect_gt(length(keywords), 30)
  expect_equal(setdiff(keywords, names(formals(wmlr))), character())
})

test_that("errors and criteria are lm's and glm's", {
  fits <- expect_as_in_r(lm(y ~ x + f, d))
  adjusted <- quietly(update(fits$ours, covariance = "adjusted"))
  expect_equal(unname(vcov(adjusted)), unname(vcov(fits$theirs)), tolerance = 1e-5)
  # The observed variance is the likelihood's, which divides by n.
  expect_equal(unname(vcov(fits$ours)), unname(vcov(fits$theirs)) * 236 / 240, tolerance = 1e-5)
  expect_equal(unname(sigma(fits$ours)), sigma(fits$theirs) * sqrt(236 / 240))
  expect_equal(c(AIC(fits$ours), BIC(fits$ours)), c(AIC(fits$theirs), BIC(fits$theirs)))

  fits <- expect_as_in_r(glm(count ~ x + f, family = poisson, d, offset = log(w)), d[1:5, ])
  expect_equal(logLik(fits$ours), logLik(fits$theirs))
  for (level in c(0.95, 0.8)) {
    expected <- confint.default(fits$theirs, level = level)
    rownames(expected) <- paste0(rownames(expected), "@1")
    expect_equal(confint(fits$ours, level = level), expected, tolerance = 1e-4)
  }
  expect_equal(
    unname(coef(summary(fits$ours))), unname(coef(summary(fits$theirs))),
    tolerance = 1e-4
  )
})

test_that("a binomial's response is read as glm reads it", {
  fits <- expect_as_in_r(glm(cbind(hits, n - hits) ~ x, data = d, family = binomial()), d[1:5, ])
  expect_equal(predict(fits$ours, d, "response"), fitted(fits$theirs), tolerance = 1e-6)
  expect_equal(predict(fits$ours, d), d$n * fitted(fits$theirs), tolerance = 1e-6)
  expect_equal(coef(quietly(wmlr(hits ~ x, d, 1, binomial, trials = n))), coef(fits$ours))
  d$both <- cbind(d$hits, d$n - d$hits)
  d$answer <- factor(d$flag, labels = c("yes", "no"))
  expect_as_in_r(glm(both ~ x, data = d, family = "binomial"))
  expect_as_in_r(glm(flag ~ x, data = d, family = binomial))
  expect_as_in_r(glm(answer ~ x, data = d, family = binomial), d[1:5, "x", drop = FALSE])
  expect_as_in_r(glm(f ~ x, data = d, family = binomial))
  expect_as_in_r(glm(factor(class) ~ y, data = d, family = binomial))
  expect_as_in_r(glm(y > 6 ~ x, data = d, family = binomial))
  expect_refusal(wmlr(hits / n ~ x, d, 1, binomial, weights = n), "successes, with trials")
})

test_that("weights, subset and offset are evaluated in the data", {
  expect_as_in_r(lm(y ~ x, d, weights = w, subset = z > 0, offset = z / 2), d[1:5, ])
  expect_as_in_r(lm(y ~ x + offset(z), d, weights = 1 / w, subset = -(1:9), offset = w))
  expect_as_in_r(lm(y ~ x, d, subset = paste0("r", 50:3)))
  fits <- expect_as_in_r(glm(count ~ x, data = d, family = poisson, weights = w))
  expect_equal(c(logLik(fits$ours)), c(logLik(fits$theirs)))
  weighted <- coef(lm(y ~ x, d, weights = w, offset = z))
  for (weights in list(~w, "w", d$w)) {
    fit <- do.call(wmlr, list(y ~ x, d, 1, weights = weights, offset = d$z))
    expect_equal(coef(fit)[, 1], weighted)
  }
  expect_refusal(predict(fit, d), "no column '\\(offset\\)'")
})

test_that("na.action decides about incomplete rows", {
  d$x[c(2, 7)] <- NA
  d$y[11] <- NA
  d$w[12] <- NA
  expect_as_in_r(lm(y ~ x, d, weights = w))
  fit <- expect_as_in_r(lm(y ~ x, d, na.action = na.exclude, subset = id != 1))$ours
  expect_equal(which(is.na(classes(fit))), c(r7 = 3, r11 = 7))
  expect_equal(dim(simulate(fit, 2)), c(236, 2))
  expect_equal(which(is.na(augment(fit, d)$.fitted)), c(1:4, 7, 11))
  expect_error(wmlr(y ~ x, d, na.action = na.fail), "missing values")
  fill <- function(frame) replace(frame, is.na(frame), 3)
  expect_as_in_r(lm(y ~ x, d, na.action = fill))
  d$x[30] <- Inf
  expect_refusal(wmlr(y ~ x, d), "row 30")
})

test_that("a list of data frames is a list of sites", {
  sites <- split(d, d$id > 25)
  sites[[2]] <- rev(transform(sites[[2]], f = as.character(f)))
  whole <- quietly(wmlr(y ~ f + cut(x, 2) | id, d, 2, weights = w, subset = z < 1, threads = 1))
  parts <- quietly(update(whole, data = sites))
  expect_match(summary(parts)$setting[["Rows"]], "at 2 sites")
  expect_equal(coef(parts), coef(whole), tolerance = 1e-5)
  expect_equal(unname(fitted(parts)), unname(fitted(whole)), tolerance = 1e-5)
  expect_equal(nobs(wmlr(y ~ x, sites, 1, subset = id > 25)), nrow(sites[[2]]))

  expect_equal(fitted(wmlr(y ~ x, list(d[0, ], d), 1)), fitted(lm(y ~ x, d)), ignore_attr = TRUE)

  by_site <- wmlr(y ~ x, split(d, d$id), group_by_site = TRUE, threads = 1)
  expect_equal(unname(classes(by_site)), d$class + 1)
  sites[[2]]$x <- format(sites[[2]]$x)
  expect_refusal(wmlr(y ~ x, sites), "numbers in data\\[\\[1\\]\\], but text in data\\[\\[2\\]\\]")
  sites[[2]]$x <- NULL
  expect_refusal(wmlr(y ~ x, sites), "data\\[\\[2\\]\\] has no column 'x'")
})

test_that("options reach the library", {
  fit <- function(...) quietly(wmlr(y ~ x + f, d, threads = 1, starts = 3, seed = 1, ...))
  tied <- fit(shared = ~f, equal_sigma = TRUE, class_formula = "~ f")
  expect_equal(coef(tied)["flow", 1], coef(tied)["flow", 2])
  expect_equal(sigma(tied)[[1]], sigma(tied)[[2]])
  expect_equal(rownames(coef(tied, "class")), c("(Intercept)", "flow", "fhigh"))
  expect_equal(unname(coef(fit(nested = "f@1"))[c("flow", "fhigh"), 2]), c(0, 0))
  expect_equal(coef(fit(family = "t", df = 4), "all")[["(df)@1"]], 4)
  known <- wmlr(y ~ x + f, d, start_classes = class)
  expect_equal(coef(wmlr(y ~ x + f, d, start = known)), coef(known), tolerance = 1e-5)
  range <- fit(k = 1:3, keep_all = TRUE)
  expect_equal(vapply(range$each_k, BIC, 0), setNames(fit_table(range)$bic, 1:3))
  expect_equal(BIC(quietly(update(range$each_k[["1"]]))), BIC(lm(y ~ x + f, d)))
  zeros <- quietly(wmlr(I(count * flag) ~ x, d, 1, poisson, point_mass = 0))
  expect_equal(unname(classes(zeros)[!d$flag]), rep(2, sum(!d$flag)))
})

test_that("set.seed fixes the search, and a seed leaves R's stream alone", {
  stopped <- function(...) coef(quietly(wmlr(y ~ x, d, 3, starts = 1, max_iterations = 2, ...)))
  expect_identical(withr::with_seed(1, stopped()), withr::with_seed(1, stopped()))
  expect_false(identical(withr::with_seed(1, stopped()), withr::with_seed(2, stopped())))
  after <- withr::with_seed(1, list(stopped(seed = 5), runif(1)))
  expect_identical(after, list(stopped(seed = 5), withr::with_seed(1, runif(1))))
})

test_that("errors and warnings are classed, and name R's arguments", {
  expect_refusal(wmlr(y ~ x, d, k = c(1, 3)), "no gap")
  expect_refusal(wmlr(y ~ x, d, level = 95), "^level is 95")
  expect_refusal(wmlr(y ~ x, d, equal_sigma = NA), "equal_sigma must not be NA")
  expect_refusal(wmlr(y ~ x, d, starts = 1.5), "starts must be one whole number")
  expect_refusal(wmlr(y ~ x, d, nrep = 3), "no argument 'nrep'")
  expect_refusal(wmlr(y ~ x, d, local_groups = TRUE), "^local_groups needs group$")
  expect_refusal(wmlr(y ~ x, d, family = binomial("probit")), "only the logit link")
  expect_refusal(wmlr(y ~ x, d, family = Gamma), "only the log link, not inverse")
  expect_refusal(wmlr(y ~ x, "rows.csv"), "must be a data frame")
  expect_refusal(wmlr(y ~ x, d[0, ]), "row")
  expect_error(
    wmlr(y ~ factor(pmin(seq_along(y), 12)), d, 1, covariance = "bootstrap", replicates = 19),
    "covariance='sandwich'",
    class = "wmlr_fit_error"
  )
  d$x[1] <- NA
  expect_warning(wmlr(y ~ x, d, 1), "1 row dropped", class = "wmlr_warning")
})

test_that("Ctrl-C stops a fit, and R goes on", {
  # It would run for many minutes. R has done its own part long before the signal comes.
  long <- quote(wmlr(y ~ x, d, k = 2:9, covariance = "bootstrap", replicates = 10000, threads = 1,
                     criterion = "bootstrap", starts = 10000))
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  expect_equal(tryCatch(eval(long), interrupt = function(condition) "stopped"), "stopped")
  expect_equal(coef(wmlr(y ~ x, d, 1))[, 1], coef(lm(y ~ x, d)))
})

test_that("a row of no trials, or of unknown ones, has glm's probability", {
  d[c(1, 6), c("hits", "n")] <- 0
  d$misses <- d$n - d$hits
  theirs <- glm(cbind(hits, misses) ~ x, binomial, d)
  new <- transform(d[1:4, ], hits = NA, misses = NA, n = NA)
  for (formula in c(cbind(hits, misses) ~ x, cbind(hits, n - hits) ~ x)) {
    ours <- quietly(wmlr(formula, d, 1, binomial))
    expect_equal(fitted(ours), fitted(theirs), tolerance = 1e-6)
    expect_equal(fitted(ours, "components")[, 1], fitted(theirs), tolerance = 1e-6)
    expect_equal(residuals(ours), residuals(theirs, "response"), tolerance = 1e-5)
    expect_equal(predict(ours, new, "response"), predict(theirs, new, "response"), tolerance = 1e-6)
    expect_equal(predict(ours, new, "link")[, 1], predict(theirs, new), tolerance = 1e-5)
    ends <- predict(ours, d[1:2, ], "response", "prediction")[, "upr"]
    expect_equal(is.na(ends), c(r1 = TRUE, r2 = FALSE))
    expect_equal(augment(ours, newdata = new)$.fitted, unname(predict(ours, new, "response")))
  }

  # Such a row says nothing of its group's class, which the other rows still tell.
  grouped <- quietly(wmlr(cbind(hits, misses) ~ x | id, d, 2, binomial, threads = 1))
  expected <- rowSums(posteriors(grouped) * plogis(predict(grouped, type = "link")))[c(1, 6)]
  expect_equal(fitted(grouped)[c(1, 6)], expected)
  unknown <- d
  unknown[c(1, 6), c("hits", "misses")] <- NA
  expect_equal(predict(grouped, unknown, "response"), fitted(grouped))
})

test_that("one number of trials serves new rows, and a lack of trials is told", {
  theirs <- glm(cbind(hits, 20 - hits) ~ x, binomial, d)
  fixed <- quietly(wmlr(hits ~ x, d, 1, binomial, trials = 20))
  expect_equal(expect_silent(predict(fixed, d["x"])), 20 * fitted(theirs), tolerance = 1e-6)
  expect_equal(simulate(fixed, seed = 1, newdata = d["x"]), simulate(fixed, seed = 1))
  for (formula in c(cbind(hits, 20 - hits) ~ x, cbind(hits, n - hits) ~ x)) {
    fit <- quietly(wmlr(formula, d, 1, binomial))
    expect_warning(predict(fit, d["x"]), "one trial", class = "wmlr_warning")
    expect_warning(simulate(fit, newdata = d["x"]), "one trial", class = "wmlr_warning")
    expect_silent(predict(fit, d["x"], "response"))
  }
  expect_match(capture_warnings(classes(fit, d[c("x", "hits")])), "response is not used")
})

test_that("sites keep the names of their rows, and need not share other columns", {
  sites <- split(d, d$flag)
  fit <- wmlr(y ~ x, sites, 1)
  expect_equal(fitted(fit)[rownames(d)], fitted(lm(y ~ x, d)))
  expect_named(predict(fit, sites), names(fitted(fit)))
  sites[[2]]$extra <- sites[[2]]$f
  augmented <- augment(fit, sites)
  expect_equal(rownames(augmented), names(fitted(fit)))
  expect_equal(augmented[rownames(d), "extra"], replace(d$f, !d$flag, NA))
  expect_named(predict(fit, list(d, d)), as.character(1:480))
  expect_equal(rownames(augment(fit, newdata = list(d, d))), as.character(1:480))
})
