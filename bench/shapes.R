# The k that flexmix's stepFlexmix and BIC choose, with the family that its user would name.
# usage: Rscript shapes.R FILE SHAPE
suppressMessages(library(flexmix))

arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
shape <- arguments[2]
family <- "gaussian"
formula <- y ~ x + z
if (grepl("count|zeros", shape)) {
  family <- "poisson"
} else if (grepl("proportion", shape)) {
  family <- "binomial"
  formula <- cbind(y, trials - y) ~ x + z
} else if (startsWith(shape, "random")) {
  formula <- y ~ x + z | id
}

set.seed(1)
best <- NULL
for (k in 1:6) {
  fit <- try(
    stepFlexmix(formula, data = rows, k = k, nrep = 2, verbose = FALSE,
                model = FLXMRglm(family = family), control = list(minprior = 0)),
    silent = TRUE
  )
  if (inherits(fit, "try-error") || !is.finite(BIC(fit))) next
  if (is.null(best) || BIC(fit) < BIC(best)) best <- fit
  if (k > best@k) break
}
cat(best@k)
