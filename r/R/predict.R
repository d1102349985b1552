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

# What a kind of prediction reads, besides the terms. Only groups let a mean use any response.
roles_for <- function(object, type) {
  informed <- c("posterior", "class", "own_curve", if (object$grouped) c("mean", "response"))
  if (type %in% informed) {
    return(c("response", "trials", if (object$grouped) c("group", "weights")))
  }
  # A point mass is a number of successes, whatever the trials.
  if (type == "response" && class_count(object) > object$k) "trials"
}

# `counts` is whether the answer is a number of successes.
warn_of_one_trial <- function(object, rows, counts) {
  given <- names(rows$frame)
  lacking <- setdiff(object$roles$trials, c(given, object$outside))
  responded <- any(object$roles$response %in% given)
  if (length(lacking) > 0 && (counts || responded)) {
    warn_each(paste0(
      "the data has no column '", lacking[1], "', which gives the trials, so each row is one trial",
      if (responded) " and its response is not used",
      "; add it, or give the fit one number as trials"
    ))
  }
}

# Kinds of prediction of some rows, as a function of the kind. New rows are read as `purpose` needs.
scores_of <- function(object, data, purpose, level = NULL, threads = NULL,
                      original_scale = FALSE) {
  require_fit(object)
  counts <- purpose %in% c("mean", "components", "own_curve") || !is.null(level)
  rows <- rows_to_score(object, data, c(roles_for(object, purpose), if (counts) "trials"))
  warn_of_one_trial(object, rows, counts)
  row_names <- row.names(rows$frame)
  options <- as_options(
    list(level = level, threads = threads, mark = TRUE, original_scale = original_scale)
  )
  score <- function(per_trial) {
    checked(.Call(C_predict, object$json, rows$sites, options, per_trial), object$spellings)
  }
  delayedAssign("scored", score(FALSE))
  delayedAssign("shares", score(TRUE))
  has_trials <- object$family[1] %in% c("binomial", "beta-binomial")
  delayedAssign("read", checked(.Call(C_read, object$json, rows$sites), object$spellings))
  function(type, per_trial = FALSE, warn = type %in% c("class", "posterior"), errors = FALSE) {
    per_trial <- per_trial && has_trials
    # The library's other warning is of trials, which has been given.
    codes <- if (warn) c("no-response", "no-event-column") else if (original_scale) "no-mean"
    if (length(codes) > 0 && !type %in% c("lower", "upper")) {
      messages <- unlist(lapply(scored, `[[`, "warnings"), recursive = FALSE)
      warn_of(messages[member_of(messages, "code") %in% codes])
    }
    replies <- if (errors) {
      checked(.Call(C_prediction_errors, object$json, rows$sites, type, per_trial))
    } else if (type %in% c("link", "observed", "total")) {
      read
    } else if (type %in% c("variance", "effects")) {
      checked(.Call(C_moments, object$json, rows$sites))
    } else if (per_trial) {
      shares
    } else if (type != "rows") {
      scored
    }
    switch(type,
      rows = rows,
      components = ,
      posterior = ,
      prior = gathered(replies, type, row_names, class_count(object)),
      effects = gathered(replies, type, row_names, length(traits_of(object)$random_terms)),
      link = gathered(replies, type, row_names, object$k),
      class = setNames(match(gathered(replies, type, NULL), seq(0, object$k)), row_names),
      gathered(replies, type, row_names)
    )
  }
}

require_errors <- function(type, original_scale) {
  if (type %in% c("own_curve", "posterior", "class")) {
    stop_input("type = '", type, "' has no se.fit")
  }
  if (original_scale) {
    stop_input("original_scale has no se.fit; class_curves() gives confidence bands")
  }
}

predict.wmlr <- function(object, newdata = NULL,
                         type = c(
                           "mean", "response", "components", "link", "own_curve", "posterior",
                           "prior", "class"
                         ),
                         interval = c("none", "prediction"), level = 0.95, threads = NULL,
                         se.fit = FALSE, # nolint: object_name.
                         original_scale = FALSE, response = NULL, ...) {
  chkDots(...)
  object <- with_response(object, response)
  type <- one_of(type)
  if (identical(pmatch(interval, "confidence"), 1L)) {
    stop_input("class_curves() gives confidence bands; predict() has interval = 'prediction'")
  }
  bounded <- one_of(interval) == "prediction"
  if (bounded && !type %in% c("mean", "response")) {
    stop_input("an interval needs type = 'mean' or 'response'")
  }
  if (se.fit) require_errors(type, original_scale)
  require_effects(object, type)
  score <- scores_of(object, newdata, type, if (bounded) level, threads, original_scale)
  per_trial <- type == "response"
  values <- if (per_trial) fitted_by(score, type) else score(type)
  if (bounded) {
    values <- cbind(fit = values, lwr = score("lower", per_trial), upr = score("upper", per_trial))
  }
  padded <- function(values) if (is.null(newdata)) napredict(object$na.action, values) else values
  if (!se.fit) {
    return(padded(values))
  }
  errors <- score(if (per_trial) "mean" else type, per_trial, errors = TRUE)
  list(fit = padded(values), se.fit = padded(errors))
}

require_effects <- function(object, type) {
  if (type == "own_curve" && !"random_covariance" %in% object$estimates$kind) {
    stop_input("type = 'own_curve' needs a model with random effects")
  }
}

# On the scale of glm(), where a binomial's is a probability.
fitted_by <- function(score, type) score(if (type == "response") "mean" else type, TRUE)

residuals_by <- function(score, type) score("observed") - fitted_by(score, type)

fitted.wmlr <- function(object, type = c("response", "components", "own_curve"),
                        response = NULL, ...) {
  chkDots(...)
  object <- with_response(object, response)
  type <- one_of(type)
  require_effects(object, type)
  napredict(object$na.action, fitted_by(scores_of(object, NULL, type), type))
}

residuals.wmlr <- function(object, type = c("response", "pearson", "components", "own_curve"),
                           response = NULL, ...) {
  chkDots(...)
  object <- with_response(object, response)
  type <- one_of(type)
  if (type == "pearson") {
    score <- scores_of(object, NULL, "mean")
    return(naresid(object$na.action, (score("total") - score("mean")) / sqrt(score("variance"))))
  }
  require_effects(object, type)
  naresid(object$na.action, residuals_by(scores_of(object, NULL, type), type))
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
  rows <- rows_to_score(object, newdata, c("trials", "group"))
  warn_of_one_trial(object, rows, counts = TRUE)
  seeds <- as.double(sample.int(2^48, nsim * length(rows$sites$sizes)))
  drawn <- checked(.Call(C_draw, object$json, rows$sites, seeds), object$spellings)
  sims <- paste0("sim_", seq_len(nsim))
  each <- lapply(seq_along(drawn[[1]]), function(index) {
    values <- unlist(lapply(drawn, `[[`, index))
    draws <- matrix(values, ncol = nsim, dimnames = list(row.names(rows$frame), sims))
    if (is.null(newdata)) napredict(object$na.action, draws) else draws
  })
  result <- as.data.frame(each[[1]])
  for (sim in if (has_several(object)) sims) {
    result[[sim]] <- do.call(cbind, setNames(lapply(each, `[`, TRUE, sim), object$responses))
  }
  structure(result, seed = state)
}
