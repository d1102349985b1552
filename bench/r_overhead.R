# What R adds to a default fit of 100,000 x 32 with k = 3, in CPU time. It fails past 1.1 times.
# usage, after `R CMD INSTALL r`: Rscript bench/r_overhead.R [REPEATS]
#
# The library's own time is that of one call into it, on columns that were laid out for it
# beforehand. wmlr() starts from a formula and a data frame. The two take turns.
library(wmlr)

rows <- 1e5
predictors <- 32
k <- 3
limit <- 1.1

set.seed(1)
x <- matrix(rnorm(rows * predictors), rows)
betas <- matrix(rnorm(k * predictors), k)
frame <- data.frame(y = rowSums(x * betas[sample(k, rows, TRUE), ]) + rnorm(rows), x)
sites <- list(names = "the data", sizes = rows, columns = as.list(frame))

routes <- list(
  library = function() {
    .Call(wmlr:::C_fit, sites, list(formula = "y ~ .", k = k, seed = 1, threads = 1))$value$model
  },
  wmlr = function() wmlr(y ~ ., frame, k, seed = 1, threads = 1)
)
stopifnot(identical(routes$library()$log_likelihood, routes$wmlr()$log_likelihood))

cpu_seconds <- function(route) sum(system.time(route())[c("user.self", "sys.self")])
repeats <- as.integer(c(commandArgs(TRUE), 15)[1])
seconds <- replicate(repeats, vapply(routes, cpu_seconds, 0))
ratio <- median(seconds["wmlr", ] / seconds["library", ])
cat(sprintf(
  "median CPU seconds: the library %.3f, wmlr() %.3f; median ratio %.3f\n",
  median(seconds["library", ]), median(seconds["wmlr", ]), ratio
))
quit(status = as.integer(ratio > limit))
