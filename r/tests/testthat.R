library(testthat)
library(wmlr)

test_check("wmlr")
