# scripts/test-r sets WMLR_COMMAND.
command <- function(...) {
  skip_if(Sys.getenv("WMLR_COMMAND") == "", "WMLR_COMMAND does not name the command")
  errors <- withr::local_tempfile()
  output <- system2(Sys.getenv("WMLR_COMMAND"), shQuote(c(...)), stdout = TRUE, stderr = errors)
  if (!is.null(attr(output, "status"))) stop(paste(readLines(errors), collapse = "\n"))
  output
}

csv <- withr::local_tempfile(fileext = ".csv")
json <- withr::local_tempfile(fileext = ".json")
d$time <- as.POSIXct("2024-03-01 00:00:01", tz = "UTC") + round(86400 * d$w * d$x)
write.csv(d, csv)

expect_as_in_command <- function(fit) {
  theirs <- read.csv(text = command("predict", json, csv, "--level", 0.9))
  ours <- cbind(predict(fit, d, interval = "prediction", level = 0.9), posteriors(fit, d)[, 1])
  expected <- as.matrix(theirs[c("mean", "lower", "upper", "probability_1")])
  testthat::expect_equal(unname(ours), unname(expected), tolerance = 1e-10)
}

test_that("a fit survives saveRDS, into another process", {
  fit <- wmlr(y ~ tanh(x) + f | id, d, threads = 1)
  file <- withr::local_tempfile()
  saveRDS(list(fit, d), file)
  code <- "library(wmlr); f <- commandArgs(TRUE); x <- readRDS(f)
    saveRDS(list(predict(x[[1]], x[[2]]), residuals(x[[1]])), f)"
  system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", gsub("\n", ";", code), file)))
  expect_identical(readRDS(file), list(predict(fit, d), residuals(fit)))
})

test_that("the command predicts with R's models as R does", {
  fits <- quietly(list(
    wmlr(y ~ poly(x, 2) + f + text + flag + factor(dose) + day, d, starts = 2, weights = w),
    wmlr(y ~ . - z | id, d[c("y", "x", "z", "id")], starts = 2, random = ~1),
    wmlr(count ~ x, d, 2, poisson, starts = 2, offset = log(w), class_formula = ~f),
    wmlr(cbind(hits, n - hits) ~ x, d, 2, binomial, starts = 2),
    wmlr(f ~ x + z, d, 1, binomial)
  ))
  for (fit in fits) {
    expect_silent(write_wmlr(fit, json))
    expect_identical(predict(read_wmlr(json), d), predict(fit, d))
    expect_as_in_command(fit)
  }
})

test_that("R predicts with the command's models as the command does", {
  fit_file <- function(...) command("fit", csv, "--starts", 2, "-o", json, "--formula", ...)
  fit_file("y ~ ns(x, df = 2) + f + flag + factor(dose) + day", "--group", "id")
  expect_as_in_command(read_wmlr(json))
  fit_file("hits ~ x + C(text) + time", "--family", "binomial", "--trials", "n")
  expect_as_in_command(read_wmlr(json))
  expect_refusal(fitted(read_wmlr(json)), "holds no rows")
})

test_that("the same seed gives the command's model file", {
  command("fit", csv, "--formula", "y ~ x", "-k", "1..3", "--seed", 7, "-o", json)
  theirs <- read_wmlr(json)
  ours <- wmlr(y ~ x, d, k = 1:3, seed = 7)
  expect_equal(coef(ours, "all"), coef(theirs, "all"), tolerance = 1e-9)
  expect_equal(summary(ours)$course, summary(theirs)$course)
})

test_that("a file that needs R's own columns says so", {
  fit <- wmlr(y ~ tanh(z), d, 1)
  expect_warning(write_wmlr(fit, json), "'tanh\\(z\\)'", class = "wmlr_warning")
  d$`tanh(z)` <- tanh(d$z)
  expect_equal(predict(read_wmlr(json), d), fitted(fit))
  writeLines("{}", json)
  expect_refusal(read_wmlr(json), basename(json))
})

test_that("a file says so if the command would misread a level", {
  for (level in c("", "NA", " a")) {
    d$text[1:20] <- level
    fit <- quietly(wmlr(y ~ text, d, 1))
    expect_warning(write_wmlr(fit, json), paste0("'", level, "' of text"), class = "wmlr_warning")
  }
})

test_that("the report holds the rows and the check, and text stays text", {
  d$tag <- factor(d$flag, labels = c("<b>", "<script>"))
  fit <- wmlr(y ~ x + tag, d, threads = 1)
  page <- withr::local_tempfile()
  write_report(fit, page, check_fit(fit))
  text <- paste(readLines(page), collapse = "")
  expect_match(text, "tag[&#60;script&#62;]", fixed = TRUE)
  expect_no_match(text, "<script>", fixed = TRUE)
  expect_match(text, "chi-square")
})

test_that("the formula of a file has its groups", {
  fit <- wmlr(y ~ x | id, d, threads = 1)
  write_wmlr(fit, json)
  saved <- read_wmlr(json)
  expect_equal(formula(saved), y ~ x | id, ignore_formula_env = TRUE)
  expect_equal(logLik(wmlr(formula(saved), d, start = saved)), logLik(fit))
})
