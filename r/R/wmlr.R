# Fitting, and the object that holds a fit.

wmlr <- function(formula, data = NULL, k = NULL, family = gaussian(), ...,
                 weights = NULL, subset = NULL, offset = NULL,
                 na.action = getOption("na.action"), # nolint: object_name.
                 df = NULL, trials = NULL, random = NULL, point_mass = NULL,
                 random_covariance = "each", serial = NULL,
                 lower_limit = NULL, upper_limit = NULL, rounded_to = NULL,
                 scale_min = NULL, scale_max = NULL, sigma_formula = NULL,
                 zero_inflated = FALSE, symmetric = FALSE, equal_shape = FALSE,
                 sigma = NULL, equal_sigma = FALSE, shared = NULL, nested = NULL,
                 drop_redundant = FALSE, class_formula = NULL, group_weights = NULL,
                 sampling_weights = NULL, group = NULL, local_groups = FALSE,
                 group_by_site = FALSE, objective = "likelihood", method = "auto", starts = NULL,
                 start = NULL, start_classes = NULL, seed = NULL, max_iterations = NULL,
                 tolerance = NULL, lambda = NULL, anchor = NULL,
                 threads = NULL, criterion = "score", min_class_size = NULL, keep_all = FALSE,
                 covariance = "auto", level = NULL, replicates = NULL, na = NULL,
                 shape = NULL, bends = NULL, class_order = NULL, levels = NULL, real = NULL,
                 totals = NULL, per_group = NULL, participation = NULL,
                 parameter_formula = NULL) {
  if (...length() > 0) {
    name <- c(...names(), "")[1]
    if (name == "") stop_input("arguments after family must be named")
    stop_input("there is no argument '", name, "'")
  }
  here <- environment()
  roles <- lapply(setNames(nm = c(column_roles, "offset", "subset")), function(name) {
    do.call(substitute, list(as.name(name), here))
  })
  options <- mget(setdiff(checked(.Call(C_fit_keywords)), c("formula", names(roles))), here)
  several <- is.vector(family) && length(family) > 1
  options$family <- if (several) lapply(unname(family), family_name) else family_name(family)
  for (name in c("start", "anchor", "class_order")) options[[name]] <- json_of(here[[name]], name)

  reading <- as_options(list(na = as_values(na), real = as_values(real), totals = totals))
  listed <- if (is.list(formula) && length(formula) > 0) unname(formula) else list(formula)
  formulas <- lapply(listed, as_formula, parent.frame(), "formula")
  task <- specify(formulas, data, roles, options, na.action, reading)
  if (missing(family)) task$options$family <- NULL
  task$options$seed <- seed %or% sample.int(.Machine$integer.max, 1)
  result <- checked(
    .Call(C_fit, task$given, as_options(task$options)), spellings_of(list(), task$variables)
  )
  task$kept$call <- match.call()
  with_rows <- function(fitted) {
    new_wmlr(fitted$model, task$variables, c(task$kept, list(sample = fitted$sample)))
  }
  fit <- with_rows(result)
  others <- lapply(result$others, with_rows)
  if (keep_all) fit$each_k <- by_k(c(list(fit), others))
  warn_of(fit$warning_details)
  fit
}

by_k <- function(fits) {
  ks <- vapply(fits, `[[`, 0, "k")
  fits <- lapply(fits, function(fit) {
    fit$call <- fit$call[!names(fit$call) %in% c("keep_all", "criterion", "min_class_size")]
    fit$call$k <- fit$k
    fit
  })
  setNames(fits, ks)[order(ks)]
}

# The library judges any name that is not R's.
family_name <- function(family) {
  if (is.function(family)) family <- tryCatch(family(), error = function(error) NULL)
  if (is_string(family)) {
    return(if (family == "gaussian") "normal" else family)
  }
  if (!inherits(family, "family")) {
    stop_input("family must be such as poisson(), or a name such as 't' or 'negative-binomial'")
  }
  links <- c(gaussian = "identity", poisson = "log", binomial = "logit", Gamma = "log")
  link <- links[family$family]
  if (is.na(link)) {
    stop_input(
      "there is no family ", family$family,
      "; use gaussian(), Gamma('log'), poisson(), binomial(), 't' or 'negative-binomial'"
    )
  }
  if (family$link != link) {
    stop_input("the ", family$family, " family has only the ", link, " link, not ", family$link)
  }
  family_name(tolower(family$family))
}

json_of <- function(model, what) {
  if (is_string(model)) model <- read_wmlr(model)
  if (!is.null(model) && !inherits(model, "wmlr")) {
    stop_input(what, " must be a fit, or the path of a model file")
  }
  model$json
}

# A fit is plain data, with the model as the text of its file, so that saveRDS() keeps all of it.
new_wmlr <- function(described, variables = list(), kept = list()) {
  spellings <- spellings_of(described$parts, variables)
  fit <- described[setdiff(names(described), c("parts", "columns"))]
  fit$uses <- setNames(described$uses, described$columns)
  fit$labels <- Filter(length, setNames(described$labels, described$columns))
  fit$spellings <- spellings
  fit$levels <- lapply(levels_by_name(variables), names)
  fit$estimates <- own_estimates(list2DF(described$estimates$columns), spellings)
  fit$warning_details <- own_messages(described$warnings, spellings)
  fit$warnings <- member_of(fit$warning_details, "text")
  fit[names(kept)] <- kept
  structure(fit, class = "wmlr")
}

# Each row is named for its parameter, as a hypothesis spells it.
own_estimates <- function(estimates, spellings) {
  name <- function() {
    prefix <- ifelse(estimates$kind == "class", "class:", "")
    paste0(prefix, estimates$term, "@", estimates$component)
  }
  places <- own_order(estimates$term, estimates$kind, spellings, estimates$component)
  estimates <- estimates[places, ]
  estimates$component <- as.integer(estimates$component)
  estimates$parameter <- name()
  estimates$term <- in_r_names(estimates$term, spellings)
  row.names(estimates) <- make.unique(name())
  estimates
}

traits_of <- function(object) checked(.Call(C_traits, object$json))

require_fit <- function(object) {
  if (!inherits(object, "wmlr")) stop_input("the object must be a fit from wmlr() or read_wmlr()")
}

formula.wmlr <- function(x, ...) {
  if (!is.character(x$formula)) {
    return(x$formula)
  }
  group <- x$roles$group
  one_or_list(lapply(x$formula, function(text) {
    join_group(as.formula(text, globalenv()), if (length(group) > 0) as.name(group))
  }))
}

# update.formula() alone would put the group in brackets, among the terms.
update.wmlr <- function(object, formula., ..., evaluate = TRUE) { # nolint: object_name.
  call <- object$call
  if (is.null(call)) stop_input("a model from a file has no call to update; pass it as start")
  if (!missing(formula.)) {
    require_one_response(object, "formula to update")
    old <- split_group(object$formula)
    new <- split_group(as.formula(formula.))
    group <- if (identical(new$group %or% quote(.), quote(.))) old$group else new$group
    call$formula <- join_group(update(old$formula, new$formula), group)
  }
  changes <- as.list(substitute(list(...)))[-1]
  if (!all(nzchar(names(changes) %or% character(length(changes))))) {
    stop_input("arguments after the formula must be named")
  }
  call <- as.list(call)
  for (name in names(changes)) call[[name]] <- changes[[name]]
  if (evaluate) eval(as.call(call), parent.frame()) else as.call(call)
}
