# What a model says of each row.

# One of a reply's vectors over all sites. With components, it is a matrix with a column for each.
gathered <- function(replies, field, row_names, components = NULL) {
  values <- as.double(unlist(lapply(replies, `[[`, field)))
  if (is.null(components)) {
    return(setNames(values, row_names))
  }
  columns <- component_names(seq_len(components))
  matrix(values, ncol = components, byrow = TRUE, dimnames = list(row_names, columns))
}

# Every kind of prediction of some rows, as a function of the kind.
scores_of <- function(object, data, level = NULL, threads = NULL) {
  require_fit(object)
  rows <- rows_to_score(object, data)
  row_names <- row.names(rows$frame)
  options <- as_options(list(level = level, threads = threads))
  delayedAssign(
    "scored", checked(.Call(C_predict, object$json, rows$sites, options), object$spellings)
  )
  delayedAssign("read", checked(.Call(C_read, object$json, rows$sites), object$spellings))
  trials <- function() if (object$family == "binomial") gathered(read, "trials", NULL) else 1
  function(type, warn = type %in% c("class", "posterior")) {
    # The library warns only of rows that are classed without a response.
    if (warn) warn_each(sub("; --mark tells which", "", unlist(lapply(scored, `[[`, "warnings"))))
    switch(type,
      components = ,
      posterior = ,
      prior = gathered(scored, type, row_names, max(object$estimates$component)),
      link = gathered(read, type, row_names, object$k),
      class = setNames(match(gathered(scored, type, NULL), seq(0, object$k)), row_names),
      observed = gathered(read, "response", row_names),
      trials = trials(),
      response = gathered(scored, "mean", row_names) / trials(),
      gathered(scored, type, row_names)
    )
  }
}

predict.wmlr <- function(object, newdata = NULL,
                         type = c(
                           "mean", "response", "components", "link", "own_curve", "posterior",
                           "prior", "class"
                         ),
                         interval = c("none", "prediction"), level = 0.95, threads = NULL, ...) {
  chkDots(...)
  type <- one_of(type)
  if (identical(pmatch(interval, "confidence"), 1L)) {
    stop_input("class_curves() gives confidence bands; predict() has interval = 'prediction'")
  }
  bounded <- one_of(interval) == "prediction"
  if (bounded && !type %in% c("mean", "response")) {
    stop_input("an interval needs type = 'mean' or 'response'")
  }
  require_effects(object, type)
  score <- scores_of(object, newdata, if (bounded) level, threads)
  values <- score(type)
  if (bounded) {
    ends <- cbind(lwr = score("lower"), upr = score("upper"))
    values <- cbind(fit = values, if (type == "response") ends / score("trials") else ends)
  }
  if (is.null(newdata)) napredict(object$na.action, values) else values
}

require_effects <- function(object, type) {
  if (type == "own_curve" && !"random_covariance" %in% object$estimates$kind) {
    stop_input("type = 'own_curve' needs a model with random effects")
  }
}

# On the scale of glm(), where a binomial's is a probability.
fitted_by <- function(score, type) {
  score(if (type == "response") "mean" else type) / score("trials")
}

residuals_by <- function(score, type) score("observed") / score("trials") - fitted_by(score, type)

fitted.wmlr <- function(object, type = c("response", "components", "own_curve"), ...) {
  chkDots(...)
  type <- one_of(type)
  require_effects(object, type)
  napredict(object$na.action, fitted_by(scores_of(object, NULL), type))
}

residuals.wmlr <- function(object, type = c("response", "components", "own_curve"), ...) {
  chkDots(...)
  type <- one_of(type)
  require_effects(object, type)
  naresid(object$na.action, residuals_by(scores_of(object, NULL), type))
}

posteriors <- function(object, newdata = NULL) {
  require_fit(object)
  predict(object, newdata, type = "posterior")
}

classes <- function(object, newdata = NULL) {
  require_fit(object)
  predict(object, newdata, type = "class")
}

simulate.wmlr <- function(object, nsim = 1, seed = NULL, newdata = NULL, ...) {
  chkDots(...)
  if (!is.numeric(nsim) || !isTRUE(nsim >= 1 & nsim %% 1 == 0)) {
    stop_input("nsim must be a whole number, 1 or more")
  }
  # As simulate() promises: a seed leaves R's stream as it was, and the result tells how to repeat.
  if (is.null(globalenv()$.Random.seed)) runif(1)
  state <- globalenv()$.Random.seed
  if (!is.null(seed)) {
    before <- state
    on.exit(list2env(list(.Random.seed = before), globalenv()))
    set.seed(seed)
    state <- structure(seed, kind = as.list(RNGkind()))
  }
  rows <- rows_to_score(object, newdata)
  seeds <- as.double(sample.int(2^48, nsim * length(rows$sites$sizes)))
  draws <- matrix(
    unlist(checked(.Call(C_draw, object$json, rows$sites, seeds), object$spellings)),
    ncol = nsim, dimnames = list(row.names(rows$frame), paste0("sim_", seq_len(nsim)))
  )
  if (is.null(newdata)) draws <- napredict(object$na.action, draws)
  structure(as.data.frame(draws), seed = state)
}
