# A fit in words. The library says what there is to say, and this lays it out.

print.wmlr <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_opening(opening_of(checked(.Call(C_summarize, x$json)), x$spellings), x$call)
  families <- paste(unique(x$family), collapse = " and ")
  cat(sprintf("A mixture of %d %s regression%s:\n", x$k, families, if (x$k > 1) "s" else ""))
  odds <- x$estimates$kind == "class"
  print_rows(side_by_side(x$estimates[!odds, ]), digits)
  if (any(odds)) {
    cat("\nLog odds against component 1:\n")
    print_rows(side_by_side(x$estimates[odds, ]), digits)
  }
  cat(sprintf(
    "\nLog-likelihood %.2f with %.0f parameters, on %.0f rows. BIC %.2f\n",
    x$log_likelihood, x$parameters, x$rows, BIC(x)
  ))
  if (length(x$warnings) > 0) cat("The fit gave warnings, which summary() lists.\n")
  invisible(x)
}

# Of a fit that chose its shape: what it found, and the lines of the table of shapes.
opening_of <- function(said, spellings) {
  if (nzchar(said$finding)) lapply(said[c("finding", "shapes")], in_r_names, spellings)
}

print_opening <- function(opening, call) {
  if (!is.null(opening)) writeLines(c(strwrap(printable(opening$finding)), "", opening$shapes))
  print_call(call)
}

print_call <- function(call) {
  lines <- deparse(call, nlines = 6)
  if (length(lines) == 6) lines[6] <- "    ..." # do.call() puts the whole data in a call.
  if (!is.null(call)) cat("Call:", lines, "", sep = "\n")
}

# Each row has its own scale.
print_rows <- function(values, digits) {
  cells <- values
  cells[] <- matrix(apply(values, 1, format, digits = digits), nrow(values), byrow = TRUE)
  cells[is.na(values)] <- ""
  print(cells, quote = FALSE, right = TRUE, print.gap = 2)
}

summary.wmlr <- function(object, ...) {
  said <- checked(.Call(C_summarize, object$json))
  spellings <- object$spellings
  estimates <- estimates_of(object, "regression")
  coefficients <- as.matrix(estimates[c("estimate", "std_error", "z", "p_value")])
  colnames(coefficients) <- c("Estimate", "Std. Error", "z value", "Pr(>|z|)")
  facts <- function(pairs) {
    setNames(in_r_names(vapply(pairs, `[`, "", 2), spellings), vapply(pairs, `[`, "", 1))
  }
  components <- Map(function(rows, name) {
    heading <- c(name, "Estimate", "Std. error", paste0(percents(object$level), "%"), "p-value")
    lines <- component_lines(rows, spellings)
    rbind(heading, lines, deparse.level = 0)[, colSums(lines != "") > 0, drop = FALSE]
  }, said$components, said$component_names)
  tables <- lapply(said$tables, function(table) {
    table$lines <- do.call(rbind, table$lines)
    table$lines[-1, 1] <- in_r_names(table$lines[-1, 1], spellings)
    table
  })
  structure(
    list(
      opening = opening_of(said, spellings),
      call = object$call, coefficients = coefficients, setting = facts(said$setting),
      components = components, tables = tables, course = facts(said$course),
      warnings = object$warnings
    ),
    class = "summary.wmlr"
  )
}

component_lines <- function(rows, spellings) {
  each <- function(field, type) vapply(rows, `[[`, type, field)
  kinds <- each("kind", "")
  labels <- paste0(
    "  ", ifelse(kinds == "class", "log odds: ", ""), in_r_names(each("term", ""), spellings),
    ifelse(each("shared", NA), " (shared)", "")
  )
  lines <- cbind(labels, t(each("cells", character(5))), deparse.level = 0)
  lines[own_order(each("term", ""), kinds, spellings), , drop = FALSE]
}

print.summary.wmlr <- function(x, ...) {
  print_opening(x$opening, x$call)
  print_facts(x$setting)
  for (lines in x$components) writeLines(c("", aligned(lines)))
  for (table in x$tables) writeLines(c("", table$title, aligned(table$lines), table$notes))
  writeLines("")
  print_facts(x$course)
  for (text in x$warnings) writeLines(c("", strwrap(paste("Warning:", text), exdent = 2)))
  invisible(x)
}

print_facts <- function(facts) writeLines(paste(format(names(facts), width = 15), printable(facts)))

printable <- function(text) gsub("[[:cntrl:]]", " ", text)

aligned <- function(lines) {
  columns <- lapply(seq_len(ncol(lines)), function(column) {
    format(printable(lines[, column]), justify = if (column == 1) "left" else "right")
  })
  trimws(do.call(paste, c(columns, sep = "  ")), "right")
}
