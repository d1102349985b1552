# Fits of several responses.

# The options that R restates for the library, and that may be lists with a value for each response.
response_options <- c("formula", "family", "random", "sigma_formula", "shared", "levels")

has_several <- function(object) length(object$responses) > 1

require_one_response <- function(object, what) {
  if (has_several(object)) stop_input("a fit of several responses has no one ", what)
}

one_or_list <- function(values) if (length(values) == 1) values[[1]] else values

options_by_response <- function(options, count, roles) {
  if (count > 1 && !(is.null(roles$trials) && is.null(roles$offset))) {
    stop_input("with several responses, write cbind(successes, failures) or offset() in a formula")
  }
  listed <- Filter(is.list, options[intersect(response_options, names(options))])
  for (name in names(listed)[lengths(listed) != count]) {
    stop_input(name, " must be one value, or a list with one for each of the ", count, " formulas")
  }
  lapply(seq_len(count), function(index) {
    options[names(listed)] <- lapply(listed, `[[`, index)
    options
  })
}

only_group <- function(bares) {
  groups <- unique(Filter(Negate(is.null), lapply(bares, `[[`, "group")))
  if (length(groups) > 1) {
    stop_input("the responses share their classes, so they need one column of groups")
  }
  if (length(groups) == 1) groups[[1]]
}

# The rows as na.action should see them. `gaps` has the columns of each response, and those count as
# missing only in a row that has no response at all.
without_gaps <- function(frame, gaps) {
  if (length(gaps) > 0) {
    has <- lapply(gaps, function(columns) rowSums(is.na(frame[columns])) == 0)
    frame[unique(unlist(gaps))] <- list(ifelse(Reduce(`|`, has), 0, NA))
  }
  frame
}

# From its name or number. The library takes "" for the first.
response_name <- function(object, response) {
  if (is.numeric(response) && length(response) == 1) response <- object$responses[response]
  if (!is_string(response %or% "")) stop_input("response must be the name or number of a response")
  as_utf8(response %or% "")
}

# The same fit for scoring, with one response first and only its estimates.
with_response <- function(object, response) {
  require_fit(object)
  if (is.null(response) && !has_several(object)) {
    return(object)
  }
  moved <- checked(.Call(C_put_first, object$json, response_name(object, response)))
  object[c("json", "roles", "responses")] <- moved[c("json", "roles", "responses")]
  object$family <- moved$family[1]
  if (has_several(object)) {
    own <- startsWith(object$estimates$parameter, paste0(moved$responses[1], "~"))
    object$estimates <- object$estimates[own, ]
  }
  object
}
