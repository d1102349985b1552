# The classes and columns outside the model, average effects, and the classes' names.

# The rows to score, with the `columns` that the library reads beside the model's.
rows_with_columns <- function(object, columns, data) {
  require_fit(object)
  if (!is.character(columns) || anyNA(columns)) stop_input("columns must be names")
  columns <- as_utf8(columns)
  others <- setNames(rep("either", length(columns)), sub("^factor\\((.*)\\)$", "\\1", columns))
  if (is.null(data) && !all(names(others) %in% names(object$model))) {
    stop_input("a fit keeps only the columns that it uses, so give the data")
  }
  rows <- rows_to_score(object, data, others = others)
  for (name in setdiff(names(others)[names(others) != columns], names(object$uses))) {
    if (is.double(rows$sites$columns[[name]])) {
      rows$sites$columns[[name]] <- as_levels(rows$sites$columns[[name]])
    }
  }
  c(rows, list(columns = columns, names = names(others)))
}

class_profiles <- function(object, columns, data = NULL, corrected = TRUE) {
  rows <- rows_with_columns(object, columns, data)
  table <- .Call(C_profiles, object$json, rows$sites, rows$columns, isTRUE(corrected))
  table <- as_table(checked(table, object$spellings), NULL)
  for (name in rows$names) {
    own <- which(table$column == name & table$statistic == "share")
    table <- by_level(table, own, table$level, rows$frame[[name]])
  }
  table
}

class_outcome <- function(object, column, data, adjust = character(),
                          method = c("auto", "bch", "ml")) {
  if (!is_string(column)) stop_input("column must be one name")
  rows <- rows_with_columns(object, c(column, adjust), data)
  found <- .Call(C_outcome, object$json, rows$sites, rows$columns, one_of(method))
  found <- checked(found, object$spellings)
  found$table <- as_table(found$table, NULL)
  found$pairs <- list2DF(found$pairs)
  structure(found, class = "wmlr_outcome")
}

print.wmlr_outcome <- function(x, ...) {
  cat(x$text)
  invisible(x)
}

class_covariates <- function(object, columns, data) {
  rows <- rows_with_columns(object, columns, data)
  table <- .Call(C_covariates, object$json, rows$sites, rows$columns)
  as_table(checked(table, object$spellings), NULL)
}

class_trajectories <- function(object, along, data = NULL, points = 12, response = NULL) {
  object <- with_response(object, response)
  if (!is_string(along)) stop_input("along must be one name")
  if (!is.numeric(points) || !isTRUE(points >= 1 & points <= 1e9)) {
    stop_input("points must be one number, 1 or more")
  }
  rows <- rows_with_columns(object, along, data)
  table <- .Call(C_trajectories, object$json, rows$sites, rows$columns, as.double(points))
  as_table(checked(table, object$spellings), NULL)
}

marginal_effects <- function(object, columns = character(), data = NULL, response = NULL) {
  object <- with_response(object, response)
  if (!is.character(columns) || anyNA(columns)) stop_input("columns must be names")
  tangled <- tangled_columns(object)
  if (length(columns) > 0) tangled <- tangled[names(tangled) %in% columns]
  if (length(tangled) > 0) stop_input(tangled[[1]])
  sites <- rows_to_score(object, data, "weights")$sites
  table <- .Call(C_effects, object$json, sites, as_utf8(columns))
  as_table(checked(table, object$spellings), NULL)
}

relabel <- function(object, order = NULL, names = NULL) {
  require_fit(object)
  if (!is.null(order) && !(is.numeric(order) && all(order %in% seq_len(object$k)))) {
    stop_input("order must hold each of the numbers from 1 to ", object$k, " once")
  }
  if (!is.null(names) && (!is.character(names) || anyNA(names))) stop_input("names must be text")
  names <- as_utf8(as.character(names))
  fit <- checked(.Call(C_relabel, object$json, object$sample, as.double(order), names))
  object[c("json", "class_names")] <- fit$model[c("json", "class_names")]
  object$estimates <- own_estimates(list2DF(fit$model$estimates$columns), object$spellings)
  object$warning_details <- own_messages(fit$model$warnings, object$spellings)
  object$warnings <- member_of(object$warning_details, "text")
  if (!is.null(object$sample)) object$sample <- fit$sample
  object
}

# The first row of each group, named by the group's label, and by its site if two sites have it.
group_rows <- function(object, rows) {
  if (!object$grouped) stop_input("the model has no groups")
  site <- rep(seq_along(rows$sites$sizes), rows$sites$sizes)
  group <- object$roles$group
  if (length(group) > 0 && !group %in% names(rows$frame)) {
    stop_input("the data has no column '", group, "', which gives the groups")
  }
  labels <- if (length(group) > 0) spelt_levels(rows$frame[[group]]) else as.character(site)
  complete <- which(complete.cases(labels, rows$frame[columns_for(object, term_roles)]))
  first <- complete[!duplicated(paste(site, labels)[complete])]
  labels <- labels[first]
  setNames(first, if (anyDuplicated(labels)) paste(site[first], labels, sep = ":") else labels)
}

ranef.wmlr <- function(object, data = NULL, response = NULL, ...) { # nolint: object_name.
  chkDots(...)
  object <- with_response(object, response)
  terms <- traits_of(object)$random_terms
  if (length(terms) == 0) stop_input("the model has no random effects")
  score <- scores_of(object, data, "posterior")
  first <- group_rows(object, score("rows"))
  effects <- score("effects")[first, , drop = FALSE]
  dimnames(effects) <- list(names(first), in_r_names(terms, object$spellings))
  as.data.frame(effects)
}

group_classes <- function(object, data = NULL) {
  score <- scores_of(object, data, "posterior")
  first <- group_rows(object, score("rows"))
  probabilities <- score("posterior")[first, , drop = FALSE]
  colnames(probabilities) <- paste0("probability_", seq_len(ncol(probabilities)))
  table <- data.frame(
    group = names(first), responses = score("responses")[first],
    component = score("class", warn = FALSE)[first], probabilities,
    row.names = NULL
  )
  if (length(object$class_names) > 0) table$component_name <- object$class_names[table$component]
  table
}
