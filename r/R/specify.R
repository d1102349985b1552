# From the arguments of wmlr() to the library's rows and options.

# The options that name a column. In R each is an expression, which is evaluated in the data.
column_roles <- c(
  "group", "weights", "group_weights", "sampling_weights", "trials", "start_classes"
)

specify <- function(formula, data, roles, options, na_action, reading) {
  data <- with_missing(data, reading$na)
  scope <- data_scope(data, environment(formula))
  values <- Map(evaluate, roles, list(scope$env), names(roles))
  env <- joint_environment(formula, roles, c(values, options), scope$columns)
  environment(formula) <- env
  scope <- data_scope(data, env)
  scope$sizes <- scope$sizes %or% NROW(evaluate(formula[[2]], scope$env))
  bare <- split_bars(formula, scope, options)
  if (!is.null(bare$random)) options$random <- bare$random
  if (!is.null(bare$group)) {
    if (!is.null(roles$group)) stop_input("the groups are given twice: by | and by group")
    roles$group <- bare$group
    values["group"] <- list(evaluate(bare$group, scope$env, "group"))
  }
  roles <- Filter(Negate(is.null), Map(role_of, roles, values, names(roles), list(scope)))
  subset <- roles$subset$value
  roles$subset <- NULL

  # "." leaves out the columns that have another role, as it does in the library.
  terms <- bare$formula[[3]]
  taken <- c(all.vars(formula[[2]]), offset_names(terms), unlist(lapply(roles, role_names)))
  dot <- setdiff(scope$columns, taken)
  bare$formula[[3]] <- without_dot(terms, dot)
  pieces <- option_pieces(bare$formula[[3]], options, dot)

  response <- variable_of(formula[[2]], scope, response = TRUE)
  written <- unique(Filter(is.language, unlist(unname(pieces), recursive = FALSE)))
  variables <- setNames(lapply(written, variable_of, scope), vapply(written, label_of, ""))
  variables <- with_rounded_levels(variables, scope)
  columns <- Map(role_variable, roles, names(roles), list(scope))
  named <- intersect(column_roles, names(roles))
  options[named] <- lapply(columns[named], function(column) names(column$columns))
  with_texts <- function() {
    options[names(pieces)] <- lapply(pieces, text_of, variables)
    sum <- paste(c(options$formula, columns$offset$text), collapse = " + ")
    options$formula <- paste(response$text, "~", sum)
    options
  }

  options$levels <- ordered_levels(options, NULL)
  plan <- checked(.Call(C_plan, as_options(with_texts())))
  uses <- setNames(plan$uses, plan$columns)
  all <- unname(c(list(response), variables, columns))
  of_all <- function(field) do.call(c, lapply(all, `[[`, field))
  frame <- as_frame(of_all("columns")[plan$columns], scope)
  rows <- choose_rows(frame, scope, subset, na_action)
  if (identical(reading$totals, "drop")) {
    places <- without_totals(frame, uses, scope, subset)
    if (!is.null(places)) rows <- choose_rows(frame, scope, places, na_action)
  }
  counted <- counted_rows(rows$model, unlist(options[grep("weights$", named, value = TRUE)]))
  variables <- lapply(variables, with_own_levels, counted, uses, env)
  if (options$family == "binomial") {
    response <- with_own_levels(response, counted, uses, env, response = TRUE)
  }
  options$levels <- ordered_levels(options, counted[[plan$columns[1]]])
  if (nrow(counted) < nrow(rows$model)) {
    rows$model <- with_known_levels(rows$model, counted, variables)
  }
  recipes <- of_all("recipes")
  recipes <- recipes[intersect(plan$columns, names(recipes))]

  list(
    given = as_sites(rows$given, uses, rows$given_sites, plan$mentioned, for_chosen_rows(reading)),
    options = with_texts(), variables = variables,
    kept = list(
      formula = bare$rejoin(bare$formula), model = rows$model, sites = rows$sites,
      places = rows$places, data_rows = nrow(frame), na.action = attr(rows$model, "na.action"),
      recipes = recipes, outside = Filter(is_outside(recipes, scope), plan$columns),
      reading = reading
    )
  )
}

# As in polr(), a factor gives an ordinal response its order.
ordered_levels <- function(options, response) {
  given <- options[["levels"]]
  if (!is.null(given)) {
    return(if (is.numeric(given)) number_labels(as.double(given)) else as.character(given))
  }
  if (startsWith(options$family, "ordinal") && is.factor(response)) levels(droplevels(response))
}

# Whether a column took its values from elsewhere than the data, as d$id does.
is_outside <- function(recipes, scope) {
  function(name) {
    inputs <- if (name %in% names(recipes)) as_utf8(as.character(recipes[[name]]$inputs)) else name
    length(inputs) == 0 || !all(inputs %in% as_utf8(scope$columns))
  }
}

# The expression and value of an argument such as weights: w, flexmix's ~ w, or the name "w".
role_of <- function(expr, value, name, scope) {
  if (inherits(value, "formula") || is_string(value) && value %in% scope$columns) {
    expr <- if (is.character(value)) as.name(value) else one_sided(value, name)
    value <- evaluate(expr, scope$env, name)
  }
  if (!is.null(value)) list(expr = expr, value = value, name = name)
}

role_names <- function(role) if (is.language(role$expr)) all.vars(role$expr)

role_variable <- function(role, name, scope) {
  if (name == "offset" && is.language(role$expr)) {
    return(variable_of(call("offset", role$expr), scope))
  }
  if (name == "trials" && is.numeric(role$value) && length(role$value) == 1) {
    variable <- column_variable(NULL, rep(role$value, sum(scope$sizes)), scope, "(trials)")
    variable$recipes[[1]]$constant <- role$value
    return(variable)
  }
  variable <- column_variable(role$expr, role$value, scope, paste0("(", name, ")"))
  if (name == "offset") variable$text <- paste0("offset(", variable$text, ")")
  variable
}

# Of each option that holds terms.
option_pieces <- function(terms, options, dot) {
  pieces <- list(formula = pieces_of(terms))
  for (name in c("class_formula", "sigma_formula", "random", "shared")) {
    if (!is.null(options[[name]])) {
      own <- pieces_of(without_dot(one_sided(options[[name]], name), dot))
      pieces[[name]] <- c(if (name != "shared") "~ ", own)
    }
  }
  if (!is.null(options$nested)) pieces$nested <- nested_pieces(options$nested)
  pieces
}

# The library leaves out a row of weight 0, so its level cannot be the base.
counted_rows <- function(frame, weights) {
  for (name in weights) {
    if (any(frame[[name]] == 0)) frame <- frame[frame[[name]] != 0, , drop = FALSE]
  }
  frame
}

# A level that only such rows have is unknown to the model, so they get no fitted value.
with_known_levels <- function(frame, counted, variables) {
  for (variable in Filter(function(variable) length(variable$levels) > 0, variables)) {
    name <- names(variable$columns)
    frame[[name]][!frame[[name]] %in% counted[[name]]] <- NA
  }
  frame
}
