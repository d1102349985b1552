# Writes model_matrix.txt, which model_matrix_test.cpp compares with wmlr's designs.
# usage, in this folder: Rscript model_matrix.R > model_matrix.txt
library(splines)

set.seed(1)
draw <- function(n, low, high) {
  data.frame(
    y = round(rnorm(n), 1), x = round(runif(n, low, high), 1), z = round(rexp(n) + 0.1, 2),
    f = rep_len(c("a", "b", "c"), n), g = rep_len(c("u", "u", "v", "v"), n),
    day = format(as.Date("2020-02-20") + 37 * sample(n))
  )
}
fitted <- draw(17, 0, 20)
fitted$x[1:2] <- c(-1.5, fitted$x[3])
fresh <- draw(4, 0, 20)
fresh$x[1:2] <- c(-7, 31)  # Beyond the boundaries.

# As wmlr is given it, and as R is where that differs.
formulas <- list(
  "poly(x, 3)", "poly(x, degree = 7) + poly(log(z), 2)", "poly(x, 3, raw = TRUE)", "poly(x)",
  "ns(x, df = 4)", "ns(x, 1) + ns(z, 2)", "splines::ns(x, 3)", "ns(x, knots = c(14, 6))",
  "0 + ns(x, df = 5, intercept = TRUE)", "ns(x, knots = 8, Boundary.knots = c(2, 15))",
  "ns(x, df = 3, Boundary.knots = c(2, 15))",
  "bs(x)", "bs(x, df = 6)", "bs(x, knots = c(6, 14), degree = 1)",
  "0 + bs(x, df = 5, degree = 2, intercept = TRUE)", "bs(x, knots = c(8, 8))",
  "scale(x) * scale(z, center = FALSE)",
  "scale(x, scale = FALSE) + scale(z, center = 1, scale = 2)",
  "relevel(factor(f), ref = 'b') * x", "0 + relevel(factor(f), 'c')",
  "I(x > 10) * z", "0 + I(x <= 10)", "z:I(x >= 5 & !(z < 1) | x == -1.5)", "I((x > 10) * z)",
  "I(f == 'b') + I(g != 'u') + as.numeric(f %in% c('a', 'c'))",
  "pmin(x, 10) + pmax(x - 10, 0, z)",
  "f:g", "0 + f:g", "f/x", "f/g", "(f + g)/x", "f/(x + z)", "f/g/x", "f + x %in% f",
  "f * poly(x, 2)", "g/ns(x, 2)", "poly(x, 2):poly(z, 2)",
  c("day + poly(day, 2)", "as.Date(day) + poly(as.numeric(as.Date(day)), 2)"),
  c("I(day > '2020-08-01')", "I(as.Date(day) > '2020-08-01')"),
  c("C(f) + C(g, Treatment(reference = 'v'))", "factor(f) + relevel(factor(g), 'v')"),
  c("np.log(z) + I(x**2) + (x + z)**2", "log(z) + I(x^2) + (x + z)^2"),
  c("np.maximum(x, 3)", "pmax(x, 3)"))

for (table in list(fitted, fresh)) {
  write.csv(table, row.names = FALSE, quote = FALSE)
  cat("\n")
}
for (formula in formulas) {
  frame <- model.frame(as.formula(paste("~", tail(formula, 1))), fitted)
  terms <- terms(frame)
  new <- suppressWarnings(model.frame(terms, fresh, xlev = .getXlevels(terms, frame)))
  design <- rbind(model.matrix(terms, frame), model.matrix(terms, new))
  cat("y ~ ", formula[1], "\n", sep = "")
  for (column in which(colnames(design) != "(Intercept)")) {
    cat(sprintf("%.12g", design[, column]), fill = 10000)
  }
  cat("\n")
}
