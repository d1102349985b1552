# Times R's own fit of one model, on data that is already in memory.
# usage: Rscript references.R DATA.csv NAME
# Prints the seconds and the log-likelihood.
words <- commandArgs(trailingOnly = TRUE)
data <- read.csv(words[1])
terms <- grep("^x", names(data), value = TRUE)
on_terms <- function(response, more = NULL) reformulate(c(terms, more), response)
survival_time <- on_terms("survival::Surv(y, event)")
fits <- list(
  "weibull, censored" = function() survival::survreg(survival_time, data, dist = "weibull"),
  "lognormal, censored" = function() survival::survreg(survival_time, data, dist = "lognormal"),
  "normal, with an upper limit" = function() {
    survival::survreg(on_terms("survival::Surv(pmin(y, 2.5), y < 2.5)"), data, dist = "gaussian")
  },
  "ordinal-logit" = function() MASS::polr(on_terms("factor(y)"), data, Hess = TRUE),
  "ordinal-probit" = function() {
    MASS::polr(on_terms("factor(y)"), data, Hess = TRUE, method = "probit")
  },
  "gamma" = function() glm(on_terms("y"), Gamma("log"), data),
  "poisson, with a random intercept" = function() {
    lme4::glmer(on_terms("y", "(1 | group)"), data, poisson)
  },
  "a gamma mixture" = function() {
    flexmix::flexmix(on_terms("y"), data, k = 2, model = flexmix::FLXMRglm(family = "Gamma"))
  }
)
for (package in c("survival", "MASS", "lme4", "flexmix")) loadNamespace(package)
set.seed(1)
seconds <- system.time(fit <- fits[[words[2]]]())[["elapsed"]]
cat(seconds, if (inherits(fit, "flexmix")) fit@logLik else logLik(fit), "\n")
