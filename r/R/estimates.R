# The estimates, their errors, and how well the model fits.

estimates_of <- function(object, which) {
  kinds <- switch(which,
    regression = "coefficient",
    class = "class",
    all = object$estimates$kind
  )
  estimates <- object$estimates[object$estimates$kind %in% kinds, ]
  if (nrow(estimates) == 0) stop_input("the model has no class_formula, or only one class")
  estimates
}

component_names <- function(numbers) paste0("Comp.", numbers)

# Terms by components. What a component lacks is NA.
side_by_side <- function(estimates) {
  terms <- unique(estimates$term)
  components <- unique(estimates$component)
  values <- matrix(
    NA_real_, length(terms), length(components),
    dimnames = list(terms, component_names(components))
  )
  values[cbind(match(estimates$term, terms), match(estimates$component, components))] <-
    estimates$estimate
  values
}

coef.wmlr <- function(object, which = c("regression", "class", "all"), ...) {
  which <- one_of(which)
  estimates <- estimates_of(object, which)
  if (which == "all") {
    return(setNames(estimates$estimate, row.names(estimates)))
  }
  side_by_side(estimates)
}

vcov.wmlr <- function(object, which = c("regression", "class", "all"), ...) {
  estimates <- estimates_of(object, one_of(which))
  columns <- checked(.Call(C_table, object$json, "covariance"))$columns
  at <- match(estimates$parameter, columns[[1]])
  covariances <- do.call(cbind, columns[-1])[at, at, drop = FALSE]
  dimnames(covariances) <- list(row.names(estimates), row.names(estimates))
  covariances
}

confint.wmlr <- function(object, parm, level = object$level, ...) {
  chkDots(...)
  estimates <- estimates_of(object, "regression")
  if (!missing(parm)) estimates <- chosen_estimates(parm, estimates, object$estimates)
  if (object$covariance == "none") stop_input("the model was fitted without standard errors")
  ends <- interval_at(estimates, level, object)
  if (anyNA(ends[!is.na(estimates$lower), ])) {
    stop_input("these intervals were found at the fit's level; refit with level = ", level)
  }
  dimnames(ends) <- list(row.names(estimates), paste(percents(level), "%"))
  ends
}

percents <- function(level) format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE)

# By their places among the coefficients, by their names, or by their terms.
chosen_estimates <- function(parm, coefficients, all) {
  if (is.numeric(parm)) {
    parm <- row.names(coefficients)[parm]
    if (anyNA(parm)) stop_input("the model has only ", nrow(coefficients), " coefficients")
  }
  places <- lapply(parm, function(name) {
    which(row.names(all) == name | all$term == name & all$kind != "class")
  })
  if (any(lengths(places) == 0)) {
    stop_input("the model has no parameter '", parm[lengths(places) == 0][1], "'")
  }
  all[unlist(places), ]
}

# Off the fit's level, there are only Wald's intervals of coefficients. Others are NA.
interval_at <- function(estimates, level, object) {
  if (!is.numeric(level) || !isTRUE(level > 0 & level < 1)) {
    stop_input("level must be between 0 and 1")
  }
  ends <- checked(.Call(C_intervals, object$json, level))
  at <- match(estimates$parameter, ends$parameter)
  cbind(ends$lower[at], ends$upper[at])
}

sigma.wmlr <- function(object, ...) {
  estimates <- object$estimates[object$estimates$kind == "sigma", ]
  if (nrow(estimates) == 0) stop_input("the ", object$family[1], " family has no noise level")
  if (has_several(object)) {
    return(side_by_side(estimates))
  }
  setNames(estimates$estimate, component_names(estimates$component))
}

# BIC() takes its n from here, so it is the library's.
logLik.wmlr <- function(object, ...) {
  structure(
    object$log_likelihood,
    df = object$parameters, nobs = object$observations, class = "logLik"
  )
}

nobs.wmlr <- function(object, ...) object$rows
