# Repeats the analyses in flexmix's vignettes with both tools, on the data that flexmix ships.
# usage: Rscript vignettes.R PATH_TO_WMLR
suppressMessages(library(flexmix))
wmlr <- commandArgs(trailingOnly = TRUE)[1]

compare <- function(name, flags, formula, k, model, ...) {
  rows <- get(data(list = name, package = "flexmix", envir = environment()))
  path <- tempfile(fileext = ".csv")
  write.csv(rows, path, row.names = FALSE)
  json <- system2(wmlr, c("fit", path, "--json -q", flags), stdout = TRUE, stderr = FALSE)
  ours <- sub(".*: (.*),", "\\1", grep('"log_likelihood"', json, value = TRUE)[1])
  set.seed(1)
  theirs <- suppressWarnings(
    stepFlexmix(formula, data = rows, k = k, model = model, nrep = 3, verbose = FALSE, ...)
  )
  cat(sprintf("| %s | `%s` | %.2f | %.2f |\n", name, flags, as.numeric(ours), logLik(theirs)))
}

poisson_model <- function(...) FLXMRglmfix(family = "poisson", ...)
binomial_model <- function(...) FLXMRglmfix(family = "binomial", ...)
deaths <- "--formula 'Deaths ~ Treatment' --family binomial --trials Total --group Center -k 3"

cat("| Data | Flags of `wmlr fit` | wmlr | flexmix |\n|---|---|---|---|\n")
compare("NPreg", "--formula 'yp ~ x' --family poisson", yp ~ x, 2, FLXMRglm(family = "poisson"))
compare(
  "betablocker", paste(deaths, "--shared Treatment"),
  cbind(Deaths, Total - Deaths) ~ 1 | Center, 3, binomial_model(fixed = ~Treatment)
)
compare(
  "betablocker", paste(deaths, "--nested 'Treatment@1,2'"),
  cbind(Deaths, Total - Deaths) ~ 1 | Center, 3,
  binomial_model(nested = list(k = c(2, 1), formula = c(~Treatment, ~0)))
)
compare(
  "Mehta", "--formula 'Response ~ Drug' --family binomial --trials Total --group Site -k 3",
  cbind(Response, Total - Response) ~ Drug | Site, 3, FLXMRglm(family = "binomial"),
  control = list(minprior = 0.04)
)
compare(
  "tribolium",
  paste(
    "--formula 'Remaining ~ Species' --shared Species --family binomial --trials Total",
    "--class-formula '~ factor(Replicate)'"
  ),
  cbind(Remaining, Total - Remaining) ~ 1, 2, binomial_model(fixed = ~Species),
  concomitant = FLXPmultinom(~Replicate)
)
compare(
  "trypanosome", "--formula 'Dead ~ log(Dose)' --shared 'log(Dose)' --family binomial",
  cbind(Dead, 1 - Dead) ~ 1, 2, binomial_model(fixed = ~ log(Dose))
)
compare(
  "fabricfault",
  "--formula 'Faults ~ log(Length)' --shared 'log(Length)' --family poisson --nested '1@2'",
  Faults ~ 0, 2,
  poisson_model(fixed = ~ log(Length), nested = list(k = c(1, 1), formula = list(~0, ~1)))
)
compare(
  "patent", "--formula 'Patents ~ lgRD' --family poisson --class-formula '~ RDS' -k 3",
  Patents ~ lgRD, 3, FLXMRglm(family = "poisson"),
  concomitant = FLXPmultinom(~RDS)
)
data(seizure)
compare(
  "seizure", "--formula 'Seizures ~ Treatment * log(Day)' --family poisson --offset 'log(Hours)'",
  Seizures ~ Treatment * log(Day), 2, FLXMRglm(family = "poisson", offset = log(seizure$Hours))
)
compare(
  "salmonellaTA98",
  "--formula 'y ~ x + log(x + 10)' --shared 'x + log(x + 10)' --family poisson",
  y ~ 1, 2, poisson_model(fixed = ~ x + log(x + 10))
)
compare(
  "bioChemists", "--formula 'art ~ .' --family poisson",
  art ~ fem + mar + kid5 + phd + ment, 2, FLXMRglm(family = "poisson")
)
compare(
  "dmft",
  paste(
    "--formula 'End ~ log(Begin + 0.5) + Gender + Ethnic + Treatment' --family poisson",
    "--point-mass 0 -k 1"
  ),
  End ~ log(Begin + 0.5) + Gender + Ethnic + Treatment, 2, FLXMRziglm(family = "poisson"),
  control = list(minprior = 0.01)
)
