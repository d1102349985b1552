# From the user's data to the library's columns.

# Where expressions are evaluated: the data's columns, and then the formula's environment.
# Sites are pooled, so that cut(x, 3) means the same at each. A column is pooled on its first use.
data_scope <- function(data, enclosure) {
  if (is.null(data) || is.environment(data)) {
    return(list(env = data %or% enclosure, columns = character(), site_names = "the data"))
  }
  if (is.array(data)) data <- as.data.frame(data)
  if (!is.list(data)) {
    stop_input("the data must be a data frame, or a list of them, not ", class(data)[1])
  }
  several <- !is.data.frame(data) && length(data) > 0 && all(vapply(data, is.data.frame, NA))
  sites <- if (several) unname(data) else list(data)
  names(sites) <- if (several) sprintf("data[[%d]]", seq_along(sites)) else "the data"
  columns <- setdiff(unlist(lapply(sites, names)), c("", NA))
  env <- new.env(parent = enclosure)
  lapply(columns, function(name) delayedAssign(name, pooled(sites, name), assign.env = env))
  sizes <- if (is.data.frame(sites[[1]])) vapply(sites, nrow, 0L, USE.NAMES = FALSE)
  list(
    env = env, columns = as.character(columns), site_names = names(sites), sizes = sizes,
    row_names = if (!is.null(sizes)) row_names_of(sites)
  )
}

# Sites keep the names of their rows unless two share one.
row_names_of <- function(sites) {
  names <- unlist(lapply(sites, attr, "row.names"), use.names = FALSE)
  if (length(sites) == 1 || !anyDuplicated(names)) names
}

pooled <- function(sites, name) {
  parts <- Map(function(site, site_name) {
    copies <- sum(names(site) == name, na.rm = TRUE)
    if (copies == 0) stop_input(site_name, " has no column '", name, "'")
    if (copies > 1) stop_input(site_name, " has ", copies, " columns called '", name, "'")
    without_user_missing(site[[name]])
  }, sites, names(sites))
  if (length(parts) == 1) {
    return(parts[[1]])
  }
  kinds <- vapply(parts, kind_of, "")
  blank <- vapply(parts, function(part) is.logical(part) && all(is.na(part)), NA)
  model <- parts[[which.min(blank)]]
  odd <- which(!blank & kinds != kind_of(model))
  if (length(odd) > 0) {
    stop_input(
      "column '", name, "' holds ", kind_of(model), " in ", names(sites)[which.min(blank)],
      ", but ", kinds[odd[1]], " in ", names(sites)[odd[1]]
    )
  }
  parts[blank] <- lapply(parts[blank], function(part) model[rep(NA_integer_, length(part))])
  if (any(vapply(parts, is.factor, NA))) parts <- lapply(parts, as.factor)
  do.call(if (is.matrix(model)) rbind else c, unname(parts))
}

# haven's read_sav(user_na = TRUE) keeps the codes that SPSS counts as missing, and only marks them.
without_user_missing <- function(column) {
  if (!inherits(column, "haven_labelled_spss")) {
    return(column)
  }
  codes <- unclass(column)
  range <- attr(column, "na_range")
  codes[codes %in% attr(column, "na_values")] <- NA
  if (!is.null(range)) codes[which(codes >= range[1] & codes <= range[2])] <- NA
  structure(codes, class = oldClass(column))
}

kind_of <- function(column) {
  if (is.factor(column) || is.character(column)) {
    "text"
  } else if (is.numeric(column)) {
    if (is.matrix(column)) paste(ncol(column), "columns of numbers") else "numbers"
  } else {
    class(unclass_as_is(column))[1]
  }
}

unclass_as_is <- function(x) {
  if (inherits(x, "AsIs")) oldClass(x) <- setdiff(oldClass(x), "AsIs")
  x
}

evaluate <- function(expr, env, label = label_of(expr)) {
  tryCatch(eval(expr, env), simpleError = function(error) {
    stop_input("cannot evaluate ", label, ": ", conditionMessage(error))
  })
}

label_of <- function(expr) deparse1(expr, backtick = TRUE, control = "niceNames")

# Those of an expression's names that have a value for each row.
row_variables <- function(expr, scope) {
  has_rows <- function(name) {
    value <- get0(name, scope$env)
    !is.null(value) && !is.function(value) && NROW(value) == sum(scope$sizes)
  }
  Filter(has_rows, all.vars(expr))
}

# The variables behind an expression. A part such as d$x is one, and d is not.
origins_of <- function(expr, scope) {
  if (!is.call(expr)) {
    return(if (is.name(expr)) row_variables(expr, scope))
  }
  within <- function(arguments) unlist(lapply(arguments, origins_of, scope), use.names = FALSE)
  if (!is_call_to(expr, c("$", "[[", if (length(expr) == 4) "["))) {
    return(unique(within(as.list(expr)[-1])))
  }
  value <- tryCatch(eval(expr, scope$env), error = function(error) NULL)
  column <- intersect(as.character(expr[[length(expr)]]), scope$columns)
  own <- length(column) == 1 && identical(value, scope$env[[column]])
  c(
    if (own) column, if (NROW(value) == sum(scope$sizes)) label_of(expr),
    if (!is_call_to(expr, "$")) within(as.list(expr)[-(1:2)])
  )
}

# R's factor() tells numbers apart by 15 digits. A model from elsewhere may have `known` finer ones.
as_levels <- function(column, known = NULL) {
  if (!is.double(column) || is.object(column)) {
    return(column)
  }
  seen <- unique(column)
  rounded <- ifelse(number_labels(seen) %in% known, seen, as.double(as.character(seen)))
  rounded[match(column, seen)]
}

as_column <- function(value, name, rows) {
  value <- without_user_missing(unclass_as_is(value))
  if (inherits(value, "POSIXlt")) value <- as.POSIXct(value)
  if (!typeof(value) %in% c("logical", "integer", "double", "character")) {
    stop_input("'", name, "' must be numbers, text, a factor or dates, not ", class(value)[1])
  }
  if (length(value) != rows) {
    stop_input("'", name, "' has ", length(value), " values, but the data has ", rows, " rows")
  }
  if (!is.null(dim(value))) dim(value) <- NULL
  value
}

as_frame <- function(columns, scope) {
  rows <- sum(scope$sizes)
  frame <- list2DF(Map(as_column, columns, names(columns), rows), rows)
  if (!is.null(scope$row_names)) attr(frame, "row.names") <- scope$row_names # nolint: object_name.
  frame
}

is_time <- function(column) inherits(column, c("POSIXt", "difftime"))

# R writes 100000 as "1e+05", and the command and Python as "100000". Labels that a model has
# `known` in R's spelling stay so.
spelt_numbers <- function(labels, known = NULL) {
  powers <- grepl("^-?[1-9][0-9.]*e[-+][0-9]{2,3}$", labels) & !labels %in% known
  spelt <- replace(labels, powers, number_labels(as.double(labels[powers])))
  if (anyDuplicated(spelt) > anyDuplicated(labels)) labels else spelt
}

spelt_levels <- function(column) {
  column <- as.factor(column)
  spelt_numbers(as_utf8(levels(column)))[column]
}

# `use` is what the model needs: "numbers", "labels" or "either".
as_cells <- function(column, use, known = NULL) {
  if (is.factor(column)) {
    return(list(codes = as.integer(column), levels = spelt_numbers(as_utf8(levels(column)), known)))
  }
  labelled <- is.character(column) || switch(use,
    numbers = FALSE,
    either = is.logical(column),
    labels = !is.numeric(column) || inherits(column, "integer64")
  )
  if (labelled) {
    seen <- unique(column)
    seen <- seen[!is.na(seen)]
    list(codes = match(unclass(column), unclass(seen)), levels = as_utf8(as.character(seen)))
  } else if (inherits(column, "POSIXct")) {
    structure(as.double(column) / 86400, dates = TRUE) # The library counts time in days.
  } else if (inherits(column, "Date")) {
    structure(as.double(column), dates = TRUE)
  } else if (inherits(column, "difftime")) {
    as.double(column, units = "days")
  } else {
    as.double(column)
  }
}

# One typo makes read.csv() give text. The library would blame the first cell, which looks right.
refuse_numbers_as_text <- function(column, name) {
  cells <- if (kind_of(column) == "text") as.character(unique(column[!is.na(column)]))
  words <- cells[is.na(suppressWarnings(as.numeric(iconv(cells, to = "ASCII"))))]
  if (length(words) < length(cells)) {
    stop_input(
      "column '", name, "' must be numeric, but holds ",
      if (length(words) > 0) paste0("'", words[1], "' among ") else "its ", "numbers as text"
    )
  }
}

# What the library reads. Of the columns that are `unread` it only learns the names.
as_sites <- function(frame, uses, sites, unread = character(), reading = NULL, known = list()) {
  read <- intersect(names(uses), names(frame))
  for (name in read[uses[read] == "numbers"]) refuse_numbers_as_text(frame[[name]], name)
  columns <- Map(function(name) as_cells(frame[[name]], uses[[name]], known[[name]]), read)
  columns[setdiff(unread, read)] <- list(NULL)
  real <- reading$real # It may name a column that these rows lack.
  if (!is.null(real)) reading$real <- real[!grepl("=", real) | sub("=.*", "", real) %in% read]
  reading$na <- NULL
  list(names = sites$names, sizes = as.double(sites$sizes), columns = columns, reading = reading)
}

# The rows of a fit: `model` has those that it uses, and `places` says where they are in the data.
# `given` keeps the incomplete ones if it can, so that the library counts them, and its messages
# number the rows as the data does.
choose_rows <- function(frame, scope, subset, na_action, gaps) {
  site <- rep(seq_along(scope$sizes), scope$sizes)
  places <- seq_len(nrow(frame))
  site_names <- scope$site_names
  if (!is.null(subset)) {
    places <- subset_places(subset, frame)
    places <- places[order(site[places])]
    frame <- frame[places, , drop = FALSE]
    site_names <- paste("the subset of", site_names)
  }
  # The library refuses a site without rows, such as split() leaves for an unused level.
  present <- if (length(places) > 0) unique(site[places]) else 1
  site_names <- site_names[present]
  site <- match(site, present)
  sites_at <- function(at) list(names = site_names, sizes = tabulate(site[at], length(site_names)))
  rows <- list(given = frame, given_sites = sites_at(places), model = frame, places = places)
  judged <- without_gaps(frame, gaps)
  if (anyNA(judged)) {
    rows$model <- match.fun(na_action %or% na.pass)(judged)
    if (anyNA(rows$model)) rows$model <- na.exclude(rows$model)
    omitted <- as.integer(attr(rows$model, "na.action"))
    if (nrow(rows$model) + length(omitted) != nrow(frame)) {
      stop_input("na.action must record the rows that it drops, as na.omit does")
    }
    kept <- !seq_along(places) %in% omitted
    rows$places <- places[kept]
    for (name in unlist(gaps)) rows$model[[name]] <- frame[[name]][kept]
    if (!identical(omitted, which(!complete.cases(judged)))) {
      rows[c("given", "given_sites")] <- list(rows$model, sites_at(rows$places))
    }
  }
  c(rows, list(sites = sites_at(rows$places)))
}

subset_places <- function(subset, frame) {
  if (is.logical(subset) && length(subset) %in% c(1, nrow(frame))) {
    return(which(rep_len(subset, nrow(frame))))
  }
  places <- if (is.character(subset)) {
    match(subset, row.names(frame))
  } else if (is.numeric(subset)) {
    seq_len(nrow(frame))[subset]
  }
  if (is.null(places) || anyNA(places)) {
    stop_input("subset must be TRUE or FALSE for each row, or the numbers or names of rows")
  }
  places
}

# The roles whose columns give a row its terms. The others are response, trials, group and weights.
term_roles <- c("predictors", "covariates", "parameters", "effects", "offset", "time")

columns_for <- function(object, roles) unique(unlist(object$roles[roles], use.names = FALSE))

# The rows to score: the fit's own, or those of `data`, with any `others` of its columns.
# What had a value for each row in the fit must be in the data: the environment's would be stale.
# Only the columns of `roles` are read, so a cell that the answer does not need cannot stop it.
rows_to_score <- function(object, data, roles = names(object$roles), others = character()) {
  if (is.null(data)) {
    if (is.null(object$model)) stop_input("a model from a file holds no rows, so give the data")
    reading <- for_chosen_rows(object$reading)
    sites <- as_sites(object$model, object$uses, object$sites, NULL, reading, object$labels)
    return(list(frame = object$model, sites = sites))
  }
  data <- with_missing(data, object$reading$na, new_rows = TRUE)
  scope <- data_scope(data, environment(object$formula) %or% baseenv())
  needed <- columns_for(object, c(term_roles, roles, "other_responses"))
  uses <- c(object$uses, others[!names(others) %in% names(object$uses)])
  unneeded <- setdiff(names(uses), c(needed, names(others)))
  columns <- found_columns(setdiff(names(uses), unneeded), object$recipes, scope)
  scope$sizes <- scope$sizes %or% max(lengths(if (length(columns) > 0) columns else data), 0)
  for (name in setdiff(needed, names(columns))) {
    columns[[name]] <- rep(object$recipes[[name]]$constant, sum(scope$sizes))
  }
  frame <- as_frame(columns, scope)
  factors <- intersect(names(frame), names(object$labels))
  frame[factors] <- Map(as_levels, frame[factors], object$labels[factors])
  # The library refuses data that lacks a term's column, but does without any other.
  optional <- setdiff(needed, columns_for(object, term_roles))
  warn_each(sprintf(
    "'%s' came from outside the fit's data, so these rows are scored without it; %s",
    setdiff(intersect(optional, object$outside), names(frame)),
    "make it a column of the data, and fit by that column's name"
  ))
  sites <- list(names = scope$site_names, sizes = scope$sizes)
  # To the library, a name without cells is a column of NA. Its refusal should list them all.
  refused <- !all(columns_for(object, term_roles) %in% names(frame))
  header <- setdiff(as_utf8(scope$columns), if (!refused) unneeded)
  list(frame = frame, sites = as_sites(frame, uses, sites, header, object$reading, object$labels))
}

found_columns <- function(names, recipes, scope) {
  header <- as_utf8(scope$columns)
  columns <- list()
  for (name in names) {
    recipe <- recipes[[name]]
    if (length(recipe$inputs) > 0 && all(recipe$inputs %in% scope$columns)) {
      columns[[name]] <- follow(recipe, scope$env)
    } else if (name %in% header) {
      columns[[name]] <- scope$env[[scope$columns[match(name, header)]]]
    }
  }
  columns
}

follow <- function(recipe, env) {
  value <- evaluate(recipe$expr, env)
  if (is.null(recipe$part)) {
    return(value)
  }
  if (NCOL(value) != recipe$parts) {
    stop_input(label_of(recipe$expr), " must have ", recipe$parts, " columns, as in the fit")
  }
  value[, recipe$part]
}
