# The arguments na, real and totals. R applies na and drops totals itself, so that the rows which a
# fit keeps are those that the library used.

# As the command takes them: -999 is "-999", and c(age = 99) is "age=99".
as_values <- function(values) {
  if (is.null(values)) {
    return(NULL)
  }
  columns <- rep(names(values) %or% character(length(values)), lengths(values))
  texts <- unlist(lapply(values, as.character), use.names = FALSE)
  if (is.null(texts) || anyNA(texts)) stop_input("na and real must hold numbers or text")
  ifelse(nzchar(columns), paste0(columns, "=", texts), texts)
}

# The data with NA in the cells that `na` names. New rows need not have every column.
with_missing <- function(data, na, new_rows = FALSE) {
  if (is.array(data) && length(na) > 0) data <- as.data.frame(data)
  if (length(na) == 0 || new_rows && !is.list(data)) {
    return(data)
  }
  if (!is.list(data)) stop_input("na applies to the columns of data, so give a data frame")
  if (!is.data.frame(data) && all(vapply(data, is.data.frame, NA))) {
    return(lapply(data, with_missing, na, new_rows))
  }
  with_missing_columns(data, na, new_rows)
}

with_missing_columns <- function(data, na, new_rows) {
  names <- ifelse(grepl("=", na, fixed = TRUE), sub("=.*", "", na), "")
  unknown <- setdiff(names, c("", names(data)))
  if (length(unknown) > 0 && !new_rows) {
    stop_input("na names the column '", unknown[1], "', which the data lacks")
  }
  values <- sub("^[^=]*=", "", na)
  data[] <- Map(function(column, name) {
    without_values(column, values[names %in% c("", name)])
  }, data, names(data))
  data
}

without_values <- function(column, values) {
  if (is.factor(column)) {
    levels(column)[levels(column) %in% values] <- NA
  } else if (is.character(column)) {
    column[column %in% values] <- NA
  } else if (is.numeric(column)) {
    column[column %in% suppressWarnings(as.double(values))] <- NA
  }
  column
}

# The places of the chosen rows that the library does not take for totals, or NULL if it finds none.
without_totals <- function(frame, uses, scope, subset, gaps) {
  rows <- choose_rows(frame, scope, subset, na.exclude, gaps)
  sites <- as_sites(rows$given, uses, rows$given_sites)
  starts <- cumsum(sites$sizes) - sites$sizes
  found <- unlist(Map(`+`, checked(.Call(C_total_rows, sites)), starts + 1))
  if (length(found) == 0) {
    return(NULL)
  }
  totals <- match(row.names(rows$given)[found], row.names(frame))
  warn_each(paste("left out as totals: row", toString(totals)))
  setdiff(if (is.null(subset)) seq_len(nrow(frame)) else subset_places(subset, frame), totals)
}

# Once the rows of a fit are chosen, the library must drop no more of them.
for_chosen_rows <- function(reading) {
  if (identical(reading$totals, "drop")) reading$totals <- "keep"
  reading
}
