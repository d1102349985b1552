# The tables of broom's three generics.

# mice passes the last two arguments. It pools by term and component, so those name one parameter.
tidy.wmlr <- function(x, conf.int = FALSE, conf.level = x$level, # nolint: object_name.
                      exponentiate = FALSE, ..., effects = NULL, parametric = NULL) {
  chkDots(...)
  if (!is.null(parametric)) warn_of_loose_order(x)
  estimates <- x$estimates
  tidied <- data.frame(
    estimates[c("component", "kind", "term", "estimate")],
    std.error = estimates$std_error, statistic = estimates$z, p.value = estimates$p_value,
    row.names = NULL
  )
  odds <- tidied$kind == "class"
  tidied$term[odds] <- paste0("class:", tidied$term[odds])
  if (conf.int) tidied[c("conf.low", "conf.high")] <- interval_at(estimates, conf.level, x)
  if (exponentiate) {
    logs <- tidied$kind %in% c("coefficient", "class") | startsWith(tidied$kind, "log")
    columns <- c("estimate", if (conf.int) c("conf.low", "conf.high"))
    tidied[logs, columns] <- exp(tidied[logs, columns])
  }
  tidied
}

# Classes come by falling weight, so two whose intervals overlap may swap between imputations.
warn_of_loose_order <- function(x) {
  weights <- x$estimates[x$estimates$kind == "weight" & x$estimates$component <= x$k, ]
  close <- any(weights$lower[-x$k] < weights$upper[-1], na.rm = TRUE)
  if (close && !any(c("class_order", "start", "nested") %in% names(x$call))) {
    warn_each(paste(
      "classes of similar weight may swap between these fits, and would then be averaged",
      "together; give every fit the same class_order"
    ))
  }
}

glance.wmlr <- function(x, ...) {
  data.frame(
    k = x$k, df = x$parameters, logLik = x$log_likelihood, AIC = AIC(x), BIC = BIC(x), ICL = x$icl,
    entropy = x$entropy, relative_entropy = traits_of(x)$relative_entropy,
    converged = x$converged, df.residual = max(x$observations - x$parameters, 1), nobs = nobs(x)
  )
}

augment.wmlr <- function(x, data = NULL, newdata = NULL, ...) {
  chkDots(...)
  score <- scores_of(x, newdata, "posterior")
  probabilities <- score("posterior", warn = FALSE)
  colnames(probabilities) <- paste0(".probability_", seq_len(ncol(probabilities)))
  added <- data.frame(
    .fitted = fitted_by(score, "response"), .resid = residuals_by(score, "response"),
    .class = score("class"), probabilities,
    row.names = NULL
  )
  if (all(is.na(added$.resid))) added$.resid <- NULL
  rows <- stacked(newdata %or% data %or% x$model)
  if (is.null(newdata) && !is.null(data)) {
    if (nrow(rows) != x$data_rows) {
      stop_input("data must be that of the fit, with ", x$data_rows, " rows; or else use newdata")
    }
    if (inherits(x$na.action, "exclude")) {
      added <- added[match(seq_len(nrow(rows)), x$places), ]
    } else {
      rows <- rows[x$places, , drop = FALSE]
    }
  }
  rows[names(added)] <- added
  rows
}

stacked <- function(data) {
  if (is.data.frame(data)) {
    return(data)
  }
  if (!is.data.frame(data[[1]])) {
    return(as.data.frame(data))
  }
  # A site gets NA of the right kind in the columns that only others have.
  columns <- unlist(lapply(unname(data), function(site) as.list(site[0, , drop = FALSE])), FALSE)
  columns <- columns[!duplicated(names(columns))]
  rows <- do.call(rbind, lapply(unname(data), function(site) {
    at <- rep(NA_integer_, nrow(site))
    for (name in setdiff(names(columns), names(site))) {
      column <- columns[[name]]
      site[[name]] <- if (is.null(dim(column))) column[at] else column[at, , drop = FALSE]
    }
    site
  }))
  attr(rows, "row.names") <- row_names_of(data) %or% seq_len(nrow(rows)) # nolint: object_name.
  rows
}
