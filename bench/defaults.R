# For each file, the lines of the model that flexmix's stepFlexmix and BIC choose, as JSON.
suppressMessages(library(flexmix))

for (path in commandArgs(trailingOnly = TRUE)) {
  set.seed(1)
  rows <- read.csv(path)
  formula <- reformulate(names(rows)[-1], "y")
  fits <- lapply(1:4, function(k) {
    try(stepFlexmix(formula, data = rows, k = k, nrep = 3, verbose = FALSE), silent = TRUE)
  })
  fits <- Filter(function(fit) !inherits(fit, "try-error") && is.finite(BIC(fit)), fits)
  best <- fits[[which.min(sapply(fits, BIC))]]
  lines <- head(as.matrix(parameters(best)), -1)
  lines[is.na(lines)] <- 0
  cat("[[", paste(apply(lines, 2, paste, collapse = ","), collapse = "],["), "]]\n", sep = "")
}
