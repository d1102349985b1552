fit <- wmlr(y ~ x + f, d, 2, seed = 1, threads = 1)
means <- model.matrix(~ x + f, d) %*% coef(fit)
shares <- coef(fit, "all")[c("(weight)@1", "(weight)@2")]

test_that("predictions follow from the estimates", {
  joint <- t(dnorm(t(d$y - means), 0, sigma(fit)) * shares)
  expect_equal(c(logLik(fit)), sum(log(rowSums(joint))))
  expect_equal(posteriors(fit), joint / rowSums(joint))
  expect_equal(classes(fit), apply(joint, 1, which.max))
  expect_equal(fitted(fit), drop(means %*% shares))
  expect_equal(residuals(fit, "components"), d$y - means)
  ends <- predict(fit, d, interval = "prediction", level = 0.8)
  below <- function(y) unname(colSums(pnorm(t(y - means), 0, sigma(fit)) * shares))
  expect_equal(c(below(ends[, "lwr"]), below(ends[, "upr"])), rep(c(0.1, 0.9), each = 240))
  expect_refusal(predict(fit, data.frame(x = 1, f = "other")), "other")
  expect_equal(predict(fit, list(x = c(NA, d$x[1]), f = d$f[2:1])), c("1" = NA, "2" = ends[[1]]))
})

test_that("simulate draws from the mixture, and keeps its promises about seeds", {
  draws <- simulate(fit, 50, seed = 1)
  expect_identical(draws, simulate(fit, 50, seed = 1))
  levels <- vapply(draws, function(y) colSums(pnorm(t(y - means), 0, sigma(fit)) * shares), d$y)
  expect_gt(ks.test(levels, "punif")$p.value, 0.001)
  after <- withr::with_seed(3, list(simulate(fit, seed = 1), runif(1)))
  expect_identical(after[[2]], withr::with_seed(3, runif(1)))
})

test_that("a test is Wald's, in lm's names or the command's", {
  difference <- c(0, 0, 1, 0, 0, 0, 0, -1)
  expected <- sum(difference * coef(fit))^2 / drop(difference %*% vcov(fit) %*% difference)
  expect_equal(unname(wald_test(fit, "flow@1 = fhigh@2")$statistic), expected)
  expect_equal(unname(wald_test(fit, "f[low]@1 = f[high]@2")$statistic), expected)
  expect_equal(wald_test(fit, "f")$parameter, c(df = 4))
  expect_equal(wald_test(fit, c("x@1 = 2", "x@2 = -1"))$parameter, c(df = 2))
  expect_refusal(wald_test(fit, "absent"), "flow@1")
})

test_that("intervals are named as the covariances are", {
  expect_equal(rownames(vcov(fit, "all")), names(coef(fit, "all")))
  expect_equal(rownames(confint(fit)), rownames(vcov(fit)))
  expect_equal(rownames(confint(fit, c("x", "(sigma)@2"))), c("x@1", "x@2", "(sigma)@2"))
  expect_refusal(confint(fit, "(sigma)", level = 0.9), "refit with level = 0.9")
})

test_that("update keeps the groups", {
  grouped <- wmlr(y ~ x | id, d, k = 1, subset = id < 40, covariance = "sandwich")
  expect_equal(formula(update(grouped, . ~ . + f)), y ~ x + f | id)
  expect_equal(update(grouped, ~ . | w, evaluate = FALSE)$formula, y ~ x | w)
  expect_equal(coef(update(grouped, ~ . + f, subset = NULL))[, 1], coef(lm(y ~ x + f, d)))
  expect_equal(quietly(update(grouped, k = 2))$k, 2)
  expect_equal(BIC(update(grouped, subset = NULL)), AIC(lm(y ~ x, d)) + 3 * (log(60) - 2))
})

test_that("broom's tables hold the fit", {
  tidied <- tidy(fit, conf.int = TRUE)
  expect_equal(tidied$estimate, unname(coef(fit, "all")))
  expect_equal(tidied$std.error, unname(sqrt(diag(vcov(fit, "all")))))
  expect_equal(tidied$conf.low[tidied$kind == "coefficient"], unname(confint(fit)[, 1]))
  expect_equal(glance(fit)$BIC, fit_table(fit)$bic)
  augmented <- augment(fit)
  expect_equal(augmented$.fitted + augmented$.resid, d$y)
  expect_equal(augmented$.class, unname(classes(fit)))
  expect_named(
    augment(fit, newdata = d[1, c("x", "f")]),
    c("x", "f", ".fitted", ".class", ".probability_1", ".probability_2")
  )
})

test_that("curves and profiles follow from the estimates", {
  curves <- class_curves(fit, "x", at = list(f = "low"), lowest = 0, highest = 1, points = 2)
  expect_equal(curves$mean, c(rbind(c(1, 0, 1, 0), c(1, 1, 1, 0)) %*% coef(fit)))
  expect_equal(range(class_curves(fit, "x")$x), range(d$x))
  profile <- class_profiles(fit, "z", d, corrected = FALSE)
  expect_equal(profile$component_2[1], weighted.mean(d$z, posteriors(fit)[, 2]))
})

test_that("the check of fit finds a missing class", {
  poor <- check_fit(update(fit, k = 1))
  expect_lt(poor$p_value, 1e-6)
  expect_equal(poor$misfit, sqrt((poor$statistic - poor$df) / nobs(fit)))
  check <- check_fit(fit)
  expect_gt(check$p_value, 0.01)
  expect_equal(check_fit(fit, d)$statistic, check$statistic)
  expect_output(print(check), "chi-square")
})

test_that("what is printed has lm's names", {
  expect_output(print(fit), "flow .*fhigh .*\\(sigma\\)")
  printed <- paste(capture.output(summary(fit)), collapse = "\n")
  expect_match(printed, "Component 2.*flow .*fhigh .*Number of components")
  expect_no_match(printed, "relevel")
})

test_that("each plot draws, and leaves par() as it was", {
  withr::local_pdf(NULL)
  range <- quietly(update(fit, y ~ x, k = 1:2))
  plot(range)
  corners <- par("usr")
  expect_true(all(corners[1] < d$x & d$x < corners[2] & corners[3] < d$y & d$y < corners[4]))
  before <- par("mfrow", "mar", "oma")
  for (which in eval(formals(plot.wmlr)$which)) plot(range, which)
  expect_equal(par("mfrow", "mar", "oma"), before)
  expect_silent(plot(quietly(update(fit, ~ x * f * text * z, k = 1)), "coefficients"))
  expect_refusal(plot(fit, "criteria"), "range of k")
})

test_that("curves and plots take dates", {
  days <- data.frame(day = as.Date("2024-01-01") + 0:99, y = sin(1:100))
  dated <- wmlr(y ~ as.Date(day), days, k = 1)
  curves <- class_curves(dated, "day", lowest = days$day[1], highest = days$day[32], points = 2)
  expect_equal(curves$day, c("2024-01-01", "2024-02-01"))
  expect_equal(curves$mean, unname(fitted(lm(y ~ day, days))[c(1, 32)]), tolerance = 1e-6)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_silent(plot(dated))
})

test_that("tables and plots keep the order of a factor's levels", {
  expect_equal(fit_table(fit, "coefficients")$term[1:4], rownames(coef(fit)))
  expect_equal(fit_table(fit, "means")$term, rownames(coef(fit))[-1])
  curves <- class_curves(fit, "f", at = list(x = 0))
  expect_equal(curves$f, rep(levels(d$f), 2))
  expect_equal(curves$mean, c(cbind(1, 0, contr.treatment(3)) %*% coef(fit)))
  for (column in c("f", "factor(f)")) {
    profile <- class_profiles(fit, c("x", column))[-(1:2), ]
    expect_equal(setNames(profile$all, profile$level), c(proportions(table(d$f))))
  }

  alone <- wmlr(y ~ f, d, k = 1)
  panel <- checked(.Call(C_figure, alone$json, alone$sample, "data", ""))$panels[[1]]
  panel <- in_level_order(panel, alone$levels)
  dots <- panel$layers[[1]]
  drawn <- factor(round(dots$x), labels = panel$x$categories)
  expect_equal(tapply(dots$y, drawn, mean), tapply(d$y, d$f, mean))
})

test_that("only a class warns of a missing response", {
  d$y[1] <- NA
  expect_silent(predict(fit, d))
  expect_warning(classes(fit, d), "1 row has no response.*one$", class = "wmlr_warning")
  expect_length(capture_warnings(augment(fit, newdata = d)), 1)
})

test_that("a bad choice is an input error that names the argument", {
  expect_refusal(residuals(fit, "working"), "^type must be one of 'response', ")
  expect_refusal(vcov(fit, "some"), "^which must be")
  expect_refusal(fit_table(fit, 1), "^name must be")
  expect_refusal(predict(fit, interval = "conf"), "class_curves")
  expect_refusal(confint(fit, 9), "only 8 coefficients")
})

test_that("a variable's test covers the terms that R computes from it", {
  expect_as_anova <- function(formula, without, hypothesis) {
    test <- wald_test(wmlr(formula, d, k = 1, covariance = "observed"), hypothesis)
    table <- anova(lm(without, d), lm(formula, d))
    expect_equal(unname(test$parameter), table$Df[2])
    expected <- nrow(d) * table$`Sum of Sq`[2] / table$RSS[2]
    expect_equal(unname(test$statistic), expected, tolerance = 1e-5)
  }
  expect_as_anova(y ~ x + I((x - mean(x))^2) + z, y ~ z, "x")
  expect_as_anova(y ~ x + ifelse(x > 4, x - 4, 0) * z + w, y ~ z, c("w", "`x`"))
  expect_as_anova(y ~ w + poly(x, z, degree = 2), y ~ w, "z")
  expect_as_anova(y ~ cut(x, 3) + tanh(x) + z, y ~ z, "x")
  expect_as_anova(y ~ d$x + I(d$x^2) + d$z, y ~ z, "d$x")
  expect_as_anova(y ~ f + x + I(x * (f == "low")), y ~ x, "f")
  odds <- quietly(update(fit, ~x, class_formula = ~ x + tanh(x), starts = 2))
  expect_equal(wald_test(odds, "x")$parameter, c(df = 4))
  expect_equal(wald_test(odds, "class:x")$parameter, c(df = 2))
  expect_equal(wald_test(odds, "x@1 = x@2")$parameter, c(df = 1))
  expect_refusal(wald_test(wmlr(y ~ log(x) + tanh(x), d, 1), "x@1"), "only stand alone")
})

test_that("no curve holds still a term that R computes from its variable", {
  withr::local_pdf(NULL)
  formula <- y ~ x + ifelse(x > 4, x - 4, 0) + z
  bent <- wmlr(formula, d, k = 1)
  expect_refusal(class_curves(bent, "x"), "R computes ifelse.* from 'x'.*pmax")
  expect_refusal(class_curves(bent, "z", at = list(x = 5)), "R computes ifelse")
  expect_refusal(class_curves(bent, "ifelse(x > 4, x - 4, 0)"), "R computes ifelse")
  expect_equal(diff(class_curves(bent, "z", points = 2)$mean / diff(range(d$z))),
               coef(lm(formula, d))[["z"]])
  expect_warning(plot(bent), "left out", class = "wmlr_warning")
  expect_warning(write_report(bent, withr::local_tempfile()), "ifelse", class = "wmlr_warning")
  expect_refusal(plot(wmlr(y ~ log(x) + tanh(x), d, 1)), "R computes tanh")
  expect_silent(plot(wmlr(d$y ~ d$x + d$z, k = 1)))
  expect_silent(plot(wmlr(y ~ poly(x, z, degree = 2), d, 1)))
  expect_silent(plot(quietly(wmlr(y ~ x + tanh(z), d, 1, weights = 1 / x, offset = tanh(x)))))
})

test_that("scoring tells of a group or response that the data cannot bring", {
  label <- d$id
  outside <- function(expr) expect_warning(expr, "from outside", class = "wmlr_warning")
  outside(classes(wmlr(y ~ x, d, group = d$id, threads = 1), d))
  by_label <- wmlr(y ~ x | label, d, threads = 1)
  outside(predict(by_label, d))
  outside(simulate(by_label, newdata = d))
  expect_equal(expect_silent(classes(by_label, cbind(d, label))), classes(by_label))
  by_dollar <- wmlr(d$y ~ x, d, threads = 1)
  outside(classes(by_dollar, d))
  expect_equal(expect_silent(predict(by_dollar, d)), fitted(by_dollar))
  weighted <- wmlr(y ~ x, d, weights = d$w, start_classes = d$class)
  expect_equal(expect_silent(classes(weighted, d)), classes(weighted))
})

test_that("a prediction reads only what it needs", {
  ours <- wmlr(log(n) ~ x, d, 1, weights = w)
  for (placeholder in list(0, "?")) {
    new <- data.frame(x = 2, n = placeholder, w = -1)
    expect_equal(predict(ours, new), predict(lm(log(n) ~ x, d, weights = w), new))
    expect_equal(dim(simulate(ours, newdata = new)), c(1, 1))
  }
  expect_refusal(classes(ours, data.frame(x = 2, n = 0)), "undefined")
  expect_refusal(predict(ours, data.frame(n = 0)), "its columns are 'n'$")
  expect_length(predict(wmlr(y ~ 1, d, 1), list(y = 1:3)), 3)
})

test_that("the fit of every k plots its rows", {
  withr::local_pdf(NULL)
  d$y[3] <- NA
  d$w[5] <- 0
  ranges <- quietly(list(
    wmlr(y ~ x + f, d, 1:3, weights = w, keep_all = TRUE, starts = 2, shape = "plain"),
    wmlr(cbind(hits, n - hits) ~ x + offset(z / 9) | id, split(d, d$id > 9), 1:2, binomial,
         keep_all = TRUE, starts = 2, shape = "plain"),
    # These are too many rows to draw.
    wmlr(y ~ x, list(d[rep(6:240, 9), ], d), 1:2, keep_all = TRUE, starts = 2, shape = "plain")
  ))
  for (range in ranges) {
    single <- range$each_k[["1"]]
    expect_equal(single$sample, quietly(update(single))$sample)
    for (each in range$each_k) expect_silent(plot(each, "residuals"))
  }
})

test_that("curves run along dates and times", {
  d$time <- as.POSIXct("2024-03-01", tz = "Asia/Tokyo") + 86400 * d$x
  d$wait <- as.difftime(d$n, units = "mins")
  ours <- wmlr(y ~ day + time + wait, d, k = 1)
  theirs <- lm(y ~ day + time + wait, d)
  held <- list(day = d$day[1], time = d$time[1], wait = d$wait[1])
  for (name in names(held)) {
    others <- held[names(held) != name]
    curves <- class_curves(ours, name, at = others, points = 2)
    ends <- range(d[[name]])
    expect_equal(curves[[name]], if (name == "day") format(ends) else ends)
    new <- data.frame(lapply(others, rep, 2), setNames(list(ends), name))
    expect_equal(curves$mean, unname(predict(theirs, new)), tolerance = 1e-6)
  }
  start <- function(...) class_curves(ours, ...)[1, 2]
  expect_equal(start("time", lowest = "2024-03-03"), as.POSIXct("2024-03-03", tz = "Asia/Tokyo"))
  expect_equal(as.numeric(start("wait", lowest = as.difftime(0.25, units = "hours"))), 15)
  expect_refusal(start("time", lowest = "soon"), "'soon' is not a")
})
