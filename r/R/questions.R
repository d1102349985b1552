# Tests, tables, curves and profiles of a fit, and the check of fit.

wald_test <- function(object, hypothesis) {
  require_fit(object)
  if (!is.character(hypothesis) || length(hypothesis) == 0 || anyNA(hypothesis)) {
    stop_input("the hypothesis must be text, such as 'x@1 = x@2'")
  }
  hypothesis <- paste(as_utf8(hypothesis), collapse = "; ")
  spellings <- object$spellings
  found <- checked(.Call(C_test, object$json, in_library_names(hypothesis, spellings)), spellings)
  warn_each(in_r_words(found$warnings, spellings))
  test <- list(
    statistic = c("X-squared" = found$statistic), parameter = c(df = found$df),
    p.value = found$p_value, method = "Wald test", data.name = hypothesis
  )
  if (length(found$spread) > 0) {
    test$estimate <- c("left side less right" = found$estimate)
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
  structure(list2DF(columns), notes = in_r_words(table$notes, spellings))
}

# Where the `rows` of a table name levels of `column`, they get its order within each of `blocks`.
by_level <- function(table, rows, labels, column, blocks = 1) {
  if (kind_of(column) == "text") {
    places <- match(labels[rows], as_utf8(levels(as.factor(column))))
    table[rows, ] <- table[rows[order(rep_len(blocks, length(rows)), places)], ]
  }
  table
}

fit_table <- function(object,
                      name = c("criteria", "differences", "classes", "means", "coefficients")) {
  require_fit(object)
  as_table(checked(.Call(C_table, object$json, one_of(name))), object$spellings)
}

# The library reads a curve's end as a number or an ISO date.
as_end <- function(end) {
  if (is.numeric(end)) sprintf("%.17g", end) else if (!is.null(end)) as.character(end)
}

class_curves <- function(object, along, data = NULL, at = NULL, lowest = NULL, highest = NULL,
                         points = NULL, level = NULL) {
  require_fit(object)
  if (length(at) > 0) {
    if (is.null(names(at)) || any(lengths(at) != 1)) {
      stop_input("at must name one value for each column, as in list(sex = 'male')")
    }
    at <- paste0(names(at), "=", vapply(at, as.character, ""))
  }
  options <- as_options(list(
    along = along, at = at, lowest = as_end(lowest), highest = as_end(highest), points = points,
    level = level
  ))
  rows <- if (!is.null(data %or% object$model)) rows_to_score(object, data)
  table <- checked(.Call(C_curves, object$json, rows$sites, options), object$spellings)
  table <- as_table(table, NULL)
  by_level(table, seq_len(nrow(table)), table[[2]], rows$frame[[options$along]], table[[1]])
}

class_profiles <- function(object, columns, data = NULL) {
  require_fit(object)
  if (!is.character(columns) || anyNA(columns)) stop_input("columns must be names")
  columns <- as_utf8(columns)
  others <- setNames(rep("either", length(columns)), sub("^factor\\((.*)\\)$", "\\1", columns))
  if (is.null(data) && !all(names(others) %in% names(object$model))) {
    stop_input("a fit keeps only the columns that it uses, so give the data")
  }
  rows <- rows_to_score(object, data, others)
  table <- checked(.Call(C_profiles, object$json, rows$sites, columns), object$spellings)
  table <- as_table(table, NULL)
  for (name in names(others)) {
    own <- which(table$column == name & table$statistic == "share")
    table <- by_level(table, own, table$level, rows$frame[[name]])
  }
  table
}

check_fit <- function(object, data = NULL, threads = NULL) {
  require_fit(object)
  spellings <- object$spellings
  sites <- rows_to_score(object, data)$sites
  options <- as_options(list(threads = threads))
  check <- checked(.Call(C_check, object$json, sites, options), spellings)
  worded <- c("term", "text", "remedy")
  check$findings[worded] <- lapply(check$findings[worded], in_r_words, spellings)
  check$findings <- list2DF(check$findings)
  check[c("text", "warnings")] <- lapply(check[c("text", "warnings")], in_r_words, spellings)
  warn_each(check$warnings)
  structure(check, class = "wmlr_check")
}

print.wmlr_check <- function(x, ...) {
  cat(x$text)
  invisible(x)
}
