# Tests, tables and curves of a fit, and the check of fit.

# The library takes a column that R computed for a variable of its own. So for each variable behind
# the columns of some roles, these are the columns that move with it.
columns_by_origin <- function(object, roles) {
  columns <- columns_for(object, roles)
  origins <- lapply(columns, function(name) union(object$recipes[[name]]$origins, name))
  split(rep(columns, lengths(origins)), as_utf8(as.character(unlist(origins))))
}

# The formula's columns that cannot move alone, as the names of the reasons.
tangled_columns <- function(object) {
  reasons <- character()
  moved <- columns_by_origin(object, "predictors")
  # The columns of one matrix are one term.
  term_of <- function(name) object$recipes[[name]]$expr %or% name
  terms <- vapply(moved, function(columns) length(unique(lapply(columns, term_of))), 0L)
  for (origin in names(moved)[terms > 1]) {
    computed <- intersect(moved[[origin]], names(object$recipes))
    reasons[moved[[origin]]] <- paste0(
      "R computes ", computed[1], " from '", origin, "', which another term also uses, and a ",
      "curve cannot move them together; restate it with fixed numbers and I(), pmin(), pmax(), ",
      "poly() or ns(), or make it a column of the data to hold it still"
    )
  }
  reasons
}

# A variable that stands alone is every column that it enters.
library_hypothesis <- function(hypothesis, object) {
  spellings <- object$spellings
  moved <- columns_by_origin(object, c("predictors", "covariates"))
  origins <- as.character(names(moved))
  marks <- sprintf("\001%d\002", seq_along(origins))
  text <- in_library_names(
    hypothesis, spellings, c(origins, sprintf("`%s`", origins)), c(marks, marks)
  )
  for (i in which(vapply(marks, grepl, NA, text, fixed = TRUE))) {
    columns <- moved[[origins[i]]]
    pattern <- paste0("(?<=^|[;,])\\s*(class:\\s*)?", marks[i], "\\s*(?=$|[;,])")
    alone <- gregexpr(pattern, text, perl = TRUE)
    regmatches(text, alone) <- lapply(regmatches(text, alone), vapply, function(statement) {
      if (grepl("class:", statement)) {
        odds <- intersect(columns, object$roles$covariates)
        columns <- paste0("class:", if (length(odds) > 0) odds else origins[i])
      }
      paste(columns, collapse = "; ")
    }, "")
    is_term <- origins[i] %in% gsub("`", "", object$estimates$term)
    if (length(columns) > 1 && !is_term && grepl(marks[i], text, fixed = TRUE)) {
      stop_input(
        "R computes terms from '", origins[i], "', so it may only stand alone in a hypothesis; ",
        "name its terms one by one, as coef() does"
      )
    }
    rest <- gregexpr(marks[i], text, fixed = TRUE)
    regmatches(text, rest) <- in_library_names(origins[i], spellings)
  }
  text
}

wald_test <- function(object, hypothesis) {
  require_fit(object)
  if (!is.character(hypothesis) || length(hypothesis) == 0 || anyNA(hypothesis)) {
    stop_input("the hypothesis must be text, such as 'x@1 = x@2'")
  }
  hypothesis <- paste(as_utf8(hypothesis), collapse = "; ")
  spellings <- object$spellings
  found <- checked(.Call(C_test, object$json, library_hypothesis(hypothesis, object)), spellings)
  warn_of(own_messages(found$warnings, spellings))
  test <- list(
    statistic = c(Wald = found$statistic), parameter = c(df = found$df),
    p.value = found$p_value, method = "Wald test", data.name = hypothesis
  )
  if (length(found$spread) > 0) {
    test$estimate <- found$estimate
    names(test$estimate) <- if (found$is_ratio) "ratio" else "left side less right"
    test$stderr <- found$spread[1]
    test$conf.int <- structure(found$spread[2:3], conf.level = object$level)
  }
  structure(test, class = "htest")
}

# The library's notes become an attribute.
as_table <- function(table, spellings) {
  columns <- table$columns
  if (!is.null(spellings) && "term" %in% names(columns)) {
    terms <- sub("^log odds: ", "", columns$term)
    columns <- lapply(columns, `[`, own_order(terms, terms == columns$term, spellings))
  }
  named <- names(columns) %in% c("term", "parameter")
  columns[named] <- lapply(columns[named], in_r_names, spellings)
  structure(list2DF(columns), notes = in_r_names(table$notes, spellings))
}

# Where the `rows` of a table name levels of `column`, they get its order within each of `blocks`.
by_level <- function(table, rows, labels, column, blocks = 1) {
  if (kind_of(column) == "text") {
    places <- match(labels[rows], spelt_levels(factor(levels(as.factor(column)))))
    table[rows, ] <- table[rows[order(rep_len(blocks, length(rows)), places)], ]
  }
  table
}

fit_table <- function(object,
                      name = c(
                        "criteria", "differences", "classes", "means", "coefficients", "ratios",
                        "responses"
                      )) {
  require_fit(object)
  as_table(checked(.Call(C_table, object$json, one_of(name))), object$spellings)
}

# The library reads a number, a level, or an ISO date.
as_setting <- function(value, exact = FALSE) {
  if (inherits(value, "POSIXt")) {
    format(as.POSIXct(value), "%Y-%m-%dT%H:%M:%S", tz = "UTC")
  } else if (is.numeric(value) && exact) {
    sprintf("%.17g", value)
  } else if (!is.null(value)) {
    as.character(value)
  }
}

# The column that a curve sets for a variable. A time's is a number, which is `like` R's own.
curve_column <- function(name, object) {
  times <- Filter(function(recipe) identical(recipe$time$name, name), object$recipes)
  column <- c(names(times), name)[1]
  reason <- tangled_columns(object)[as_utf8(column)]
  if (!is.na(reason)) stop_input(reason)
  list(name = column, like = object$recipes[[column]]$time$like)
}

time_as_number <- function(value, like) {
  if (is.null(like) || is.null(value) || is.numeric(value)) {
    return(value)
  }
  number <- tryCatch(
    if (inherits(like, "difftime")) {
      if (inherits(value, "difftime")) as.double(value, units = units(like))
    } else {
      as.double(as.POSIXct(value, tz = c(attr(like, "tzone"), "")[1]))
    },
    error = function(error) NULL
  )
  number %or% stop_input("'", format(value), "' is not a ", class(like)[1], ", as its column is")
}

class_curves <- function(object, along, data = NULL, at = NULL, lowest = NULL, highest = NULL,
                         points = NULL, level = NULL, original_scale = FALSE, response = NULL) {
  object <- with_response(object, response)
  if (!is_string(along)) stop_input("along must be one string")
  along <- curve_column(along, object)
  at <- if (length(at) > 0) {
    if (is.null(names(at)) || any(lengths(at) != 1)) {
      stop_input("at must name one value for each column, as in list(sex = 'male')")
    }
    mapply(USE.NAMES = FALSE, names(at), as.list(at), FUN = function(name, value) {
      column <- curve_column(name, object)
      paste0(column$name, "=", as_setting(time_as_number(value, column$like)))
    })
  }
  rows <- if (!is.null(data %or% object$model)) rows_to_score(object, data)
  column <- rows$frame[[as_utf8(along$name)]]
  ends <- lapply(list(lowest = lowest, highest = highest), time_as_number, along$like)
  options <- as_options(c(
    list(along = along$name, at = at, points = points, level = level),
    list(original_scale = original_scale),
    lapply(ends, as_setting, exact = TRUE)
  ))
  dates <- inherits(column, c("Date", "POSIXct")) && is.null(object$labels[[as_utf8(along$name)]])
  table <- checked(.Call(C_curves, object$json, rows$sites, options, dates), object$spellings)
  table <- as_table(table, NULL)
  at <- ncol(table) - 3 # The mean and its band follow.
  if (!is.null(along$like)) {
    attributes(table[[at]]) <- attributes(unname(along$like))
    name <- object$recipes[[along$name]]$time$name
    names(table)[at] <- make.unique(c(names(table)[-at], name))[ncol(table)]
  }
  by_level(table, seq_len(nrow(table)), table[[at]], column, table[[1]])
}

check_fit <- function(object, data = NULL, threads = NULL) {
  require_fit(object)
  spellings <- object$spellings
  sites <- rows_to_score(object, data)$sites
  options <- as_options(list(threads = threads))
  check <- checked(.Call(C_check, object$json, sites, options), spellings)
  worded <- c("term", "text", "remedy")
  check$findings[worded] <- lapply(check$findings[worded], in_r_names, spellings)
  check$findings <- list2DF(check$findings)
  check$text <- in_r_names(check$text, spellings)
  check$warning_details <- own_messages(check$warnings, spellings)
  check$warnings <- member_of(check$warning_details, "text")
  warn_of(check$warning_details)
  structure(check, class = "wmlr_check")
}

print.wmlr_check <- function(x, ...) {
  cat(x$text)
  invisible(x)
}
