# From the arguments of wmlr() to the library's rows and options.

# The options that name a column. In R each is an expression, which is evaluated in the data.
column_roles <- c(
  "group", "weights", "group_weights", "sampling_weights", "trials", "start_classes", "serial"
)

specify <- function(formulas, data, roles, options, na_action, reading) {
  data <- with_missing(data, reading$na)
  scope <- data_scope(data, environment(formulas[[1]]))
  values <- Map(evaluate, roles, list(scope$env), names(roles))
  others <- setNames(formulas, paste("formula", seq_along(formulas)))[-1]
  options$parameter_formula <- parameter_formulas(options$parameter_formula, formulas[[1]])
  arguments <- c(values, options, others, options$parameter_formula)
  env <- joint_environment(formulas[[1]], roles, arguments, scope$columns)
  formulas <- lapply(formulas, `environment<-`, env)
  scope <- data_scope(data, env)
  scope$sizes <- scope$sizes %or% NROW(evaluate(formulas[[1]][[2]], scope$env))
  each <- options_by_response(options, length(formulas), values)
  bares <- Map(split_bars, formulas, list(scope), each)
  if (!is.null(group <- only_group(bares))) {
    if (!is.null(roles$group)) stop_input("the groups are given twice: by | and by group")
    roles$group <- group
    values["group"] <- list(evaluate(group, scope$env, "group"))
  }
  roles <- Filter(Negate(is.null), Map(role_of, roles, values, names(roles), list(scope)))
  subset <- roles$subset$value
  roles$subset <- NULL

  # "." leaves out the columns that have another role, as it does in the library.
  taken <- lapply(bares, function(bare) {
    c(all.vars(bare$formula[[2]]), offset_names(bare$formula[[3]]))
  })
  dot <- setdiff(scope$columns, unlist(c(taken, lapply(roles, role_names))))
  bares <- lapply(bares, function(bare) {
    bare$formula[[3]] <- without_dot(bare$formula[[3]], dot)
    bare
  })
  pieces <- Map(option_pieces, bares, each, list(dot))

  responses <- lapply(formulas, function(formula) variable_of(formula[[2]], scope, TRUE))
  written <- unique(Filter(is.language, do.call(c, unname(do.call(c, pieces)))))
  variables <- setNames(lapply(written, variable_of, scope), vapply(written, label_of, ""))
  variables <- with_rounded_levels(variables, scope)
  columns <- Map(role_variable, roles, names(roles), list(scope))
  named <- intersect(column_roles, names(roles))
  options[named] <- lapply(columns[named], function(column) names(column$columns))
  with_texts <- function() {
    texts <- Map(response_texts, responses, pieces, list(variables), list(columns$offset$text))
    for (name in unique(unlist(lapply(texts, names)))) {
      own <- lapply(texts, `[[`, name)
      options[[name]] <- if (name %in% response_options) one_or_list(own) else own[[1]]
    }
    options
  }

  options$levels <- one_or_list(lapply(each, ordered_levels, NULL))
  plan <- checked(.Call(C_plan, as_options(with_texts())))
  uses <- setNames(plan$uses, plan$columns)
  all <- unname(c(responses, variables, columns))
  of_all <- function(field) do.call(c, lapply(all, `[[`, field))
  frame <- as_frame(of_all("columns")[plan$columns], scope)
  rows <- choose_rows(frame, scope, subset, na_action, plan$gaps)
  if (identical(reading$totals, "drop")) {
    places <- without_totals(frame, uses, scope, subset, plan$gaps)
    if (!is.null(places)) rows <- choose_rows(frame, scope, places, na_action, plan$gaps)
  }
  counted <- counted_rows(rows$model, unlist(options[grep("weights$", named, value = TRUE)]))
  variables <- lapply(variables, with_own_levels, counted, uses, env)
  responses <- Map(with_response_levels, responses, each, list(counted), list(uses), list(env))
  ordered <- lapply(responses, function(response) counted[[names(response$columns)[1]]])
  options$levels <- one_or_list(Map(ordered_levels, each, ordered))
  if (nrow(counted) < nrow(rows$model)) {
    rows$model <- with_known_levels(rows$model, counted, variables)
  }
  recipes <- of_all("recipes")
  recipes <- recipes[intersect(plan$columns, names(recipes))]
  rejoined <- lapply(bares, function(bare) bare$rejoin(bare$formula))

  list(
    given = as_sites(rows$given, uses, rows$given_sites, plan$mentioned, for_chosen_rows(reading)),
    options = with_texts(), variables = variables,
    kept = list(
      formula = `environment<-`(one_or_list(rejoined), env), model = rows$model,
      sites = rows$sites,
      places = rows$places, data_rows = nrow(frame), na.action = attr(rows$model, "na.action"),
      recipes = recipes, outside = Filter(is_outside(recipes, scope), plan$columns),
      reading = reading
    )
  )
}

# One or several, as a list with a name for each.
parameter_formulas <- function(given, main) {
  listed <- if (is.language(given)) list(given) else as.list(given)
  formulas <- lapply(listed, as_formula, environment(main), "parameter_formula")
  if (length(formulas) > 0) setNames(formulas, paste("parameter_formula", seq_along(formulas)))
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
option_pieces <- function(bare, options, dot) {
  pieces <- list(formula = pieces_of(bare$formula[[3]]))
  if (!is.null(bare$random)) options$random <- bare$random
  for (name in c("class_formula", "sigma_formula", "random", "shared")) {
    if (!is.null(options[[name]])) {
      own <- pieces_of(without_dot(one_sided(options[[name]], name), dot))
      pieces[[name]] <- c(if (name != "shared") "~ ", own)
    }
  }
  for (name in names(options$parameter_formula)) {
    own <- options$parameter_formula[[name]]
    pieces[[name]] <- c(paste(deparse1(own[[2]]), "~ "), pieces_of(without_dot(own[[3]], dot)))
  }
  if (!is.null(options$nested)) pieces$nested <- nested_pieces(options$nested)
  pieces
}

# The same options as text.
response_texts <- function(response, pieces, variables, offset) {
  texts <- lapply(pieces, text_of, variables)
  texts$formula <- paste(response$text, "~", paste(c(texts$formula, offset), collapse = " + "))
  of_parameters <- startsWith(names(texts), "parameter_formula")
  texts$parameter_formula <- unlist(texts[of_parameters], use.names = FALSE)
  texts[!startsWith(names(texts), "parameter_formula ")]
}

with_response_levels <- function(response, options, counted, uses, env) {
  if (options$family != "binomial") {
    return(response)
  }
  seen <- !is.na(counted[[names(response$columns)[1]]])
  with_own_levels(response, counted[seen, , drop = FALSE], uses, env, response = TRUE)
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
