# Two lines, with a column of each kind. No factor's first level is its first in byte order.
make_rows <- function(n = 240) {
  withr::local_seed(1)
  id <- rep(seq_len(n / 4), each = 4)
  class <- rbinom(n / 4, 1, 0.35)[id]
  d <- data.frame(
    id = id, class = class, x = runif(n, 1, 5), z = rnorm(n), w = sample(3, n, TRUE),
    f = factor(sample(c("low", "mid", "high"), n, TRUE), c("mid", "low", "high")),
    text = sample(c("b", "C", "a"), n, TRUE), flag = runif(n) < 0.5,
    dose = sample(c(5, 10, 1e5), n, TRUE), day = as.Date("2024-01-01") + sample(300, n, TRUE),
    n = sample(10:20, n, TRUE), row.names = paste0("r", seq_len(n))
  )
  d$y <- ifelse(class == 1, 8 - d$x, 2 * d$x) + 0.3 * as.integer(d$f) + rnorm(n, sd = 0.5)
  d$count <- rpois(n, d$w * exp(ifelse(class == 1, 3 - 0.2 * d$x, 0.2 * d$x)))
  d$hits <- rbinom(n, d$n, plogis(ifelse(class == 1, 2, -1) - 0.2 * d$x))
  d
}

d <- make_rows()
set.seed(2) # A fit draws its seed from this stream.

quietly <- function(expr) suppressWarnings(expr, classes = "wmlr_warning")

expect_refusal <- function(expr, message) {
  testthat::expect_error(expr, message, class = "wmlr_input_error")
}

# Makes a call of lm() or glm() again with wmlr() and one component, and compares the two.
expect_as_in_r <- function(call, newdata = NULL) {
  call <- substitute(call)
  theirs <- eval(call, parent.frame())
  label <- deparse1(call)
  call[[1]] <- quote(wmlr)
  call[c("k", "threads")] <- 1
  call$covariance <- "observed"
  ours <- quietly(eval(call, parent.frame()))
  same <- function(a, b) testthat::expect_equal(a, b, tolerance = 1e-5, label = label)
  names_in_r <- sub("100000$", "1e+05", rownames(coef(ours)))
  same(setNames(coef(ours)[, 1], names_in_r), coef(theirs))
  same(fitted(ours), fitted(theirs))
  same(residuals(ours), residuals(theirs, "response"))
  same(nobs(ours), nobs(theirs))
  if (!is.null(newdata)) {
    same(predict(ours, newdata, type = "link")[, 1], predict(theirs, newdata))
  }
  invisible(list(ours = ours, theirs = theirs))
}
