# The model file and the report, which are those of the command.

read_wmlr <- function(file) new_wmlr(checked(.Call(C_load, as_path(file))))

write_wmlr <- function(object, file) {
  require_fit(object)
  checked(.Call(C_save, object$json, as_path(file)))
  computed <- intersect(names(object$recipes), names(object$uses))
  if (length(computed) > 0) {
    warn_each(paste0(
      "R computed these columns, so data for the saved model must hold them under these names: ",
      toString(sQuote(computed, FALSE))
    ))
  }
  for (name in names(object$levels)) {
    levels <- object$levels[[name]]
    warn_each(sprintf(
      "outside R, the level '%s' of %s is trimmed or read as missing; rename it before you fit",
      levels[checked(.Call(C_misread, levels))], in_r_names(name, object$spellings)
    ))
  }
  invisible(object)
}

write_report <- function(object, file, check = NULL) {
  require_fit(object)
  if (!is.null(check) && !inherits(check, "wmlr_check")) {
    stop_input("check must come from check_fit()")
  }
  reasons <- unique(tangled_columns(object))
  warn_each(sprintf("the page's curves hold some terms still that should move: %s", reasons))
  page <- checked(.Call(C_page, object$json, object$sample, check$html %or% ""))
  writeBin(charToRaw(page), as_path(file))
  invisible(object)
}
