test_that("one class has glm's terms, design, errors, residuals and deletions", {
  calls <- list(
    quote(glm(count ~ f * x + offset(log(w)), data = d, family = poisson)),
    quote(glm(cbind(hits, n - hits) ~ text + cut(z, 3), data = d, family = binomial))
  )
  for (call in calls) {
    fits <- eval(bquote(expect_as_in_r(.(call))))
    ours <- fits$ours
    theirs <- fits$theirs
    same <- function(a, b) expect_equal(a, b, tolerance = 1e-4, ignore_attr = TRUE)
    same(attr(terms(ours), "term.labels"), attr(terms(theirs), "term.labels"))
    same(model.matrix(ours), model.matrix(theirs))
    same(colnames(model.matrix(ours)), colnames(model.matrix(theirs)))
    same(residuals(ours, "pearson"), residuals(theirs, "pearson"))
    for (type in c("link", "response")) {
      errors <- function(fit) c(predict(fit, type = type, se.fit = TRUE)$se.fit)
      same(errors(ours), errors(theirs))
    }
    same(quietly(drop1(ours, test = "Chisq")), drop1(theirs, test = "Chisq")[-2])
    tidied <- tidy(ours, conf.int = TRUE, exponentiate = TRUE)
    tidied <- tidied[tidied$kind == "coefficient", c("estimate", "conf.low", "conf.high")]
    same(as.matrix(tidied), exp(cbind(coef(theirs), confint.default(theirs))))
  }
})

test_that("a mixture's Pearson residuals allow for the spread between its classes", {
  fit <- wmlr(y ~ x, d, 2)
  weights <- predict(fit, type = "prior")
  squares <- sweep((predict(fit, type = "components") - fitted(fit))^2, 2, sigma(fit)^2, "+")
  expect_equal(residuals(fit, "pearson"), residuals(fit) / sqrt(rowSums(weights * squares)))
})

test_that("anova tests nested fits, and gives no chi-square test of k", {
  small <- wmlr(y ~ x | id, d, 2)
  large <- update(small, . ~ . + f)
  ratio <- 2 * c(logLik(large) - logLik(small))
  expect_equal(anova(small, large)[2, c("Df", "Chisq")], list(4, ratio), ignore_attr = TRUE)
  expect_equal(anova(large, small)[2, "Pr(>Chisq)"], pchisq(ratio, 4, lower.tail = FALSE))
  expect_true(is.na(anova(quietly(update(small, k = 1)), small)[2, "Pr(>Chisq)"]))
  expect_equal(anova(large)["f", "Wald"], wald_test(large, "f")$statistic, ignore_attr = TRUE)
  expect_refusal(anova(small, update(small, subset = id > 1)), "numbers of rows")
})

test_that("emmeans gives each class's marginal means", {
  skip_if_not_installed("emmeans")
  fits <- expect_as_in_r(glm(count ~ f + log(x), data = d, family = poisson))
  means <- function(fit, ...) as.data.frame(emmeans::emmeans(fit, ..., type = "response"))
  expect_equal(
    means(fits$ours, "f"), means(update(fits$theirs, epsilon = 1e-14), "f"),
    tolerance = 1e-5, ignore_attr = TRUE
  )
  fit <- wmlr(y ~ f + x | id, d, 2, class_formula = ~class, covariance = "observed") |>
    relabel(names = c("up", "down")) |>
    quietly()
  found <- means(fit, ~ f | component)
  curves <- class_curves(fit, "f")
  expect_equal(as.character(found$component), curves$component_name)
  expect_equal(found$emmean, curves$mean)
  expect_equal(found$asymp.LCL, curves$lower)
})

test_that("mice pools each parameter apart, with the classes in one order", {
  skip_if_not_installed("mice")
  first <- relabel(wmlr(y ~ x, d, 2, class_formula = ~z), order = 2:1)
  fits <- lapply(1:3, function(m) {
    wmlr(y ~ x, d[-(1:20 + 20 * m), ], class_formula = ~z, class_order = first)
  })
  pooled <- expect_no_warning(mice::pool(mice::as.mira(fits)))$pooled
  expect_equal(pooled$m, rep(3, 10))
  even <- wmlr(y ~ x, d[c(which(d$class == 1)[1:50], which(d$class == 0)[1:50]), ], 2)
  expect_match(capture_warnings(mice::pool(mice::as.mira(list(even, even)))), "same class_order")
  estimate <- function(term, j) pooled$estimate[pooled$term == term & pooled$component == j]
  expect_equal(estimate("x", 1), -1, tolerance = 0.1)
  expect_equal(
    estimate("class:(Intercept)", 2), mean(vapply(fits, function(fit) coef(fit, "class")[1], 0))
  )
})

test_that("a level is spelt as the command spells it", {
  d$level <- factor(d$dose)
  fit <- wmlr(y ~ level, d, 1)
  expect_equal(rownames(coef(fit))[3], "level100000")
  expect_equal(class_profiles(fit, "level")$level, c("5", "10", "100000"))
  file <- withr::local_tempfile()
  write_wmlr(fit, file)
  expect_equal(predict(read_wmlr(file), transform(d, level = dose)), fitted(fit))
  expect_equal(predict(fit, d), fitted(fit))
})

test_that("outcomes, effects and the table of groups follow from the probabilities", {
  fit <- quietly(wmlr(count ~ x, d, 2, poisson))
  found <- class_outcome(fit, "y", d)
  expect_equal(found$table$mean, coef(lm(d$y ~ 0 + posteriors(fit))), ignore_attr = TRUE)
  expect_equal(class_profiles(fit, "y", d)$component_2[1], found$table$mean[2])
  expect_output(print(class_outcome(fit, "flag", d, adjust = "f")), "flag .* adjusted for f")
  expect_equal(class_covariates(fit, "z", d)$term, c("(Intercept)", "z"))
  slopes <- colMeans(predict(fit, type = "components")) * coef(fit)["x", ]
  expect_equal(marginal_effects(fit)$estimate[-1], slopes, ignore_attr = TRUE, tolerance = 1e-6)
  expect_equal(sum(class_trajectories(fit, "x", points = 4)$rows), nrow(d))

  grouped <- wmlr(y ~ x | id, d, 2)
  groups <- group_classes(grouped)
  expect_equal(groups$group, as.character(1:60))
  expect_equal(groups$responses, rep(4, 60))
  expect_equal(groups$probability_2, posteriors(grouped)[4 * 1:60, 2], ignore_attr = TRUE)
})

test_that("one class has the random effects of nlme", {
  d$y <- d$x + withr::with_seed(1, rnorm(60)[d$id] + rnorm(60)[d$id] * d$z + rnorm(240))
  theirs <- nlme::lme(y ~ x + z, d, ~ z | id, method = "ML")
  ours <- ranef(wmlr(y ~ x + z + (1 + z | id), d, 1))
  expect_equal(as.matrix(ours), as.matrix(ranef(theirs)), tolerance = 1e-3)
  expect_refusal(ranef(wmlr(y ~ x, d, 1)), "no random effects")
})

test_that("one class has the serial noise of nlme", {
  d$time <- withr::with_seed(1, runif(240))
  d$y <- d$x + withr::with_seed(2, sin(3 * d$time + runif(60, 0, 7)[d$id]) + rnorm(240) / 2)
  noise <- nlme::corExp(form = ~ time | id, nugget = TRUE)
  theirs <- nlme::gls(y ~ x, d, noise, method = "ML")
  ours <- wmlr(y ~ x | id, d, 1, serial = time)
  expect_equal(c(logLik(ours)), c(logLik(theirs)), tolerance = 1e-6)
  expect_equal(predict(ours, d), predict(ours))
  expect_refusal(wmlr(y ~ x | id, d, 1, random_covariance = "common"), "no effect without random")
})

test_that("one class has the intervals of lm", {
  d$y <- d$x + withr::with_seed(1, rnorm(240))
  expect_equal(
    confint(wmlr(y ~ x, d[1:15, ], 1)), confint(lm(y ~ x, d[1:15, ])),
    tolerance = 1e-6, ignore_attr = TRUE
  )
})

test_that("a mixture's random effects are those of each group's own curve", {
  d$y <- d$y + withr::with_seed(1, rnorm(60, sd = 2))[d$id]
  fit <- quietly(wmlr(y ~ x + (1 | id), d, 2))
  beyond <- fitted(fit, "own_curve") - rowSums(posteriors(fit) * fitted(fit, "components"))
  expect_equal(ranef(fit)[d$id, 1], beyond, ignore_attr = TRUE)
})

test_that("a fit that chose its shape opens with its finding, and spells a call that runs", {
  d$y <- 20 * d$class + d$x^3 / 8 + withr::with_seed(1, rnorm(240, sd = exp(0.7 * d$z - 1)))
  fit <- quietly(wmlr(y ~ x + z, d, 1:2, shape = "auto", threads = 1))
  for (lines in list(capture.output(fit), capture.output(summary(fit)))) {
    expect_match(lines[1], "^Two classes")
    expect_match(lines, "Plain score", all = FALSE)
    call <- sub("Fit it directly with: ", "", grep("^Fit it directly", lines, value = TRUE))
    expect_match(call, "bends=.*equal_shape=TRUE")
  }
  direct <- quietly(eval(str2lang(sprintf("wmlr(y ~ x + z, d, %s)", call))))
  expect_equal(logLik(direct), logLik(fit), tolerance = 1e-5)
  expect_equal(model.matrix(fit) %*% coef(fit), predict(fit, type = "link"))
  expect_equal(row.names(anova(fit)), c("x", "z"))
  expect_refusal(drop1(fit), "fit that model directly")
  expect_equal(row.names(quietly(drop1(direct, ~z))), c("<none>", "z"))
})
