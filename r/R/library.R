# Calls to the C++ library, and what goes wrong as conditions.

stop_input <- function(...) {
  stop(errorCondition(paste0(...), class = c("wmlr_input_error", "wmlr_error")))
}

warn_each <- function(texts, codes = character(length(texts))) {
  for (i in seq_along(texts)) {
    warning(warningCondition(texts[i], code = codes[i], class = "wmlr_warning"))
  }
}

# The library's messages, each a list of its code, text and facts, with R's names for the terms.
own_messages <- function(messages, spellings) {
  lapply(messages, function(message) {
    message[c("text", "terms")] <- lapply(message[c("text", "terms")], in_r_names, spellings)
    message
  })
}

member_of <- function(messages, name) vapply(messages, `[[`, "", name)

warn_of <- function(messages) warn_each(member_of(messages, "text"), member_of(messages, "code"))

# The value of a .Call(), or its failure as an error. `spellings` are those of R/names.R.
checked <- function(reply, spellings = NULL) {
  if (!is.null(reply$failure)) {
    text <- in_r_names(reply$message$text, spellings)
    stop(errorCondition(text, code = reply$message$code, class = c(reply$failure, "wmlr_error")))
  }
  reply$value
}

# Text that cannot be converted keeps its bytes. They may be UTF-8, as in a C locale, and otherwise
# the library refuses them.
as_utf8 <- function(text) {
  native <- Encoding(text) == "unknown"
  kept <- text[native]
  Encoding(kept) <- "UTF-8"
  converted <- iconv(text[native], "", "UTF-8")
  text[native] <- ifelse(is.na(converted), kept, converted)
  enc2utf8(text)
}

# A named list for one of the library's tables of options. NULL leaves the default.
as_options <- function(options) {
  options <- Filter(Negate(is.null), options)
  for (name in names(options)) options[[name]] <- as_option(options[[name]], name)
  options
}

as_option <- function(value, name) {
  if (is.list(value)) {
    return(lapply(value, as_option, name))
  }
  if (is.atomic(value) && anyNA(value)) stop_input(name, " must not be NA")
  if (is.numeric(value)) as.double(value) else if (is.character(value)) as_utf8(value) else value
}

# match.arg(), with an error that has the class and the argument's name.
one_of <- function(argument) {
  name <- deparse(substitute(argument))
  choices <- eval(formals(sys.function(sys.parent()))[[name]])
  force(argument)
  tryCatch(match.arg(argument, choices), simpleError = function(error) {
    stop_input(name, " must be one of ", toString(sQuote(choices, FALSE)))
  })
}

as_path <- function(file) {
  if (!is_string(file)) stop_input("file must be one path")
  enc2native(path.expand(file))
}

is_string <- function(x) is.character(x) && length(x) == 1 && !is.na(x)

is_call_to <- function(x, functions) {
  is.call(x) && is.name(x[[1]]) && as.character(x[[1]]) %in% functions
}

`%or%` <- function(x, otherwise) if (is.null(x)) otherwise else x
