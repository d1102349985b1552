# The variables of a formula, restated for the library. Each is a list of:
#   text     How the library's formula writes it.
#   labels   What R calls it, by the library's names. A matrix has one for each column.
#   columns  The values that the library reads for it, by their names.
#   recipes  How R computes those of them that are not the data's own.
#   factor   If it may have levels, the expression that orders them.
#   expr     If the library computes it, the expression as it was written.
#   levels   Once the rows are chosen: R's levels in R's order, by the library's labels.
# The library computes what it can, because its model file then serves outside R too.

variable_of <- function(expr, scope, response = FALSE) {
  if (response && is.call(expr) && deparse1(expr[[1]]) %in% c("Surv", "survival::Surv")) {
    return(survival_variable(expr, scope))
  }
  own <- if (is.call(expr)) library_variable(expr, scope, response)
  own %or% r_variable(expr, scope, response)
}

only_right_censoring <- "wmlr fits times that are censored on the right, as in Surv(time, event)"

# As in the package survival, events that reach 2 are coded 1 for censored and 2 for seen. The fit
# settles that, since new rows may have only one of the codes.
survival_variable <- function(expr, scope) {
  parts <- tryCatch(match.call(function(time, event) NULL, expr), error = function(error) NULL)
  if (length(parts) != 3) stop_input(only_right_censoring)
  codes <- evaluate(parts$event, scope$env)
  if (is.numeric(codes) && 2 %in% codes && all(codes %in% c(1, 2, NA))) {
    parts$event <- call("==", parts$event, 2)
  }
  parts <- lapply(list(parts$time, parts$event), variable_of, scope)
  joined <- function(field) do.call(c, lapply(parts, `[[`, field))
  list(
    text = sprintf("Surv(%s, %s)", parts[[1]]$text, parts[[2]]$text), labels = joined("labels"),
    columns = joined("columns"), recipes = joined("recipes")
  )
}

quoted_names <- function(names) checked(.Call(C_quote_names, as_utf8(names)))

number_labels <- function(numbers) checked(.Call(C_label_numbers, numbers))

quoted_level <- function(level) paste0("\"", gsub("([\"\\\\])", "\\\\\\1", level), "\"")

# The library's plan for one variable, or NULL if it cannot read the text.
plan_of <- function(text, response) {
  formula <- if (response) paste(text, "~ 1") else paste("`the response` ~", text)
  plan <- .Call(C_plan, list(formula = formula, family = "binomial"))$value
  if (response || is.null(plan)) plan else lapply(plan, `[`, -1)
}

library_variable <- function(expr, scope, response) {
  inputs <- row_variables(expr, scope)
  columns <- setNames(mget(inputs, scope$env, inherits = TRUE), as_utf8(inputs))
  folded <- tryCatch(with_constants(expr, inputs, scope$env), error = function(error) expr)
  for (form in list(expr, folded, call("I", folded))) {
    text <- as_utf8(deparse1(form, control = c("niceNames", "digits17")))
    plan <- plan_of(text, response)
    if (is_plain_text(text) && computes_alike(form, plan, columns, scope$env)) {
      return(list(
        text = text, labels = setNames(label_of(expr), plan$variables[1]),
        columns = columns[plan$columns], factor = if (plan$factors[1]) form, expr = expr
      ))
    }
  }
}

# The library does not know R's escapes.
is_plain_text <- function(text) !grepl("\\\\|<U\\+", text)

computes_alike <- function(expr, plan, columns, env) {
  reads_alike(plan, columns) && misses_alike(expr, columns) && calls_own_functions(expr, env)
}

# It drops a row that lacks any input, but R may know the answer, as of NA | TRUE.
misses_alike <- function(expr, columns) {
  !any(c("|", "&", "%in%") %in% all.names(expr)) || !anyNA(columns, recursive = TRUE)
}

# It takes a factor for no number, and counts time in other units than R.
reads_alike <- function(plan, columns) {
  suits <- function(column, use) {
    counts <- is.numeric(column) || is.logical(column) || inherits(column, "Date")
    NCOL(column) == 1 && !is_time(column) && (counts || use != "numbers")
  }
  length(plan$columns) > 0 && all(plan$columns %in% names(columns)) &&
    all(mapply(suits, columns[plan$columns], plan$uses))
}

# A user's own log() is not the library's.
calls_own_functions <- function(expr, env) {
  is_own <- function(name) {
    found <- get0(name, env, mode = "function")
    is.null(found) || is.primitive(found) ||
      environmentName(environment(found)) %in% c("base", "stats", "splines")
  }
  !is.call(expr) || (!is.name(expr[[1]]) || is_own(as.character(expr[[1]]))) &&
    all(vapply(as.list(expr)[-1], calls_own_functions, NA, env))
}

# Writes out what does not depend on the rows, such as the knots in ns(x, knots = chosen).
with_constants <- function(expr, inputs, env) {
  if (is.language(expr) && !any(all.vars(expr) %in% inputs)) {
    value <- eval(expr, env)
    if (is.atomic(value) && !is.object(value)) {
      return(if (is.numeric(value)) as.double(value) else as.vector(value))
    }
  } else if (is.call(expr)) {
    expr[-1] <- lapply(as.list(expr)[-1], with_constants, inputs, env)
  }
  if (is.integer(expr)) as.double(expr) else expr
}

# A column as it stands, or what R computes from the data.
r_variable <- function(expr, scope, response) {
  label <- label_of(expr)
  value <- evaluate(expr, scope$env)
  time <- if (is_time(value)) list(name = if (is.name(expr)) as.character(expr) else label)
  if (!is.null(time)) {
    time$like <- if (inherits(value, "difftime")) value[0] else as.POSIXct(value)[0]
    # New rows must count in the same units.
    expr <- if (inherits(value, "difftime")) {
      call("as.numeric", expr, units = units(value))
    } else {
      call("as.numeric", call("as.POSIXct", expr))
    }
    value <- evaluate(expr, scope$env)
  }
  if (!is.null(attr(value, "contrasts"))) {
    warn_each(paste0("the contrasts of ", label, " are not used: its first level is the base"))
  }
  if (is.matrix(value) && ncol(value) > 1) {
    return(matrix_variable(expr, value, scope, response))
  }
  variable <- column_variable(expr, value, scope)
  name <- names(variable$columns)
  variable$labels <- setNames(label, name)
  if (!is.null(time)) variable$recipes[[name]]$time <- time
  if (is_call_to(expr, "offset")) {
    variable$text <- paste0("offset(", variable$text, ")")
  } else {
    variable$factor <- quote(column)
  }
  variable
}

# `name` stands in where the expression is too long to be one, as when do.call() passes values.
column_variable <- function(expr, value, scope, name = "(computed)") {
  if (is.name(expr)) {
    name <- as.character(expr)
  } else if (is.call(expr) && nchar(label_of(expr), "bytes") <= 900) {
    name <- label_of(expr)
  }
  name <- as_utf8(name)
  list(
    text = quoted_names(name), columns = setNames(list(value), name),
    recipes = if (!is.name(expr)) setNames(list(recipe_of(expr, value, scope)), name)
  )
}

recipe_of <- function(expr, value, scope) {
  if (is.call(expr)) {
    list(
      expr = makepredictcall(value, expr), inputs = row_variables(expr, scope),
      origins = origins_of(expr, scope)
    )
  } else {
    list(expr = if (is.name(expr)) expr, inputs = if (is.name(expr)) as.character(expr))
  }
}

matrix_variable <- function(expr, value, scope, response) {
  parts <- seq_len(ncol(value))
  if (response && length(parts) > 2) {
    stop_input("the response must be one column, or a binomial's successes and failures")
  }
  survives <- response && inherits(value, "Surv")
  if (survives && attr(value, "type") != "right") stop_input(only_right_censoring)
  names <- as_utf8(sprintf("%s[, %d]", label_of(expr), parts))
  recipe <- c(recipe_of(expr, value, scope), parts = length(parts))
  listed <- paste(quoted_names(names), collapse = if (response) ", " else " + ")
  list(
    text = paste0(if (survives) "Surv" else if (response) "cbind", "(", listed, ")"),
    labels = setNames(paste0(label_of(expr), colnames(value) %or% parts), names),
    columns = setNames(lapply(parts, function(part) value[, part]), names),
    recipes = setNames(lapply(parts, function(part) c(recipe, part = part)), names)
  )
}

# Rounds the columns of variables such as factor(dose), as R does. If another variable reads one as
# it stands, R computes the factor.
with_rounded_levels <- function(variables, scope) {
  declared <- vapply(variables, function(variable) is.call(variable$factor), NA)
  exact <- unlist(lapply(variables[!declared], function(variable) names(variable$columns)))
  variables[declared] <- lapply(variables[declared], function(variable) {
    column <- variable$columns[[1]]
    variable$columns[[1]] <- as_levels(column)
    shared <- names(variable$columns)[1] %in% exact
    clashes <- shared && any(variable$columns[[1]] != column, na.rm = TRUE)
    if (clashes) r_variable(variable$expr, scope, FALSE) else variable
  })
  variables
}

# R's levels among the rows that count, or NULL if the variable is a number.
levels_of <- function(variable, column, use, env) {
  declared <- !identical(variable$factor, quote(column))
  if (!declared && !is.list(as_cells(column[0], use))) {
    return(NULL)
  }
  seen <- unique(column)
  cells <- as_cells(seen, use)
  labels <- if (is.list(cells)) cells$levels[cells$codes] else number_labels(cells)
  if (is.character(seen)) seen <- factor(seen)
  holder <- setNames(list(seen), all.vars(variable$factor))
  value <- factor(evaluate(variable$factor, list2env(holder, parent = env)), exclude = NULL)
  labels[is.na(labels)] <- "NA"
  setNames(spelt_numbers(paste(value)), labels)[order(value)]
}

# The library's base level is the first in byte order, so any other is named in the formula.
with_own_levels <- function(variable, frame, uses, env, response = FALSE) {
  name <- names(variable$columns)[1]
  if (is.null(variable$factor) || !name %in% names(uses)) {
    return(variable)
  }
  variable$levels <- levels_of(variable, frame[[name]], uses[[name]], env)
  labels <- names(variable$levels)
  if (length(labels) < 2) {
    return(variable)
  }
  in_byte_order <- labels[1] == sort(labels, method = "radix")[1]
  if (response) {
    variable$text <- binary_response(name, labels, in_byte_order, variable)
  } else if (!in_byte_order && !is_call_to(variable$factor, "relevel")) {
    variable$text <- sprintf("relevel(%s, ref = %s)", variable$text, quoted_level(labels[1]))
    names(variable$labels) <- plan_of(variable$text, FALSE)$variables
  }
  variable
}

# As in glm(), the first level is a failure and any other a success.
binary_response <- function(name, labels, in_byte_order, variable) {
  if (in_byte_order && length(labels) == 2) {
    return(variable$text)
  }
  sprintf("I(%s != %s)", quoted_names(name), quoted_level(labels[1]))
}
