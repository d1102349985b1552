# Calls to the C++ library, and what goes wrong as conditions.

stop_input <- function(...) {
  stop(errorCondition(paste0(...), class = c("wmlr_input_error", "wmlr_error")))
}

warn_each <- function(messages) {
  for (text in messages) warning(warningCondition(text, class = "wmlr_warning"))
}

# The value of a .Call(), or its failure as an error. `spellings` are those of R/names.R.
checked <- function(reply, spellings = NULL) {
  if (!is.null(reply$failure)) {
    text <- in_r_words(reply$message, spellings)
    stop(errorCondition(text, class = c(reply$failure, "wmlr_error")))
  }
  reply$value
}

# The library's messages name flags, and terms such as f[b]. Advice on reading files does not apply.
in_r_words <- function(messages, spellings = NULL) {
  messages <- gsub("pass it to --na", "make it NA", messages, fixed = TRUE)
  about_files <- " \\(--na\\)|\\. (If there should be more|The file needs a header).*--skip$"
  messages <- gsub(about_files, "", messages)
  in_r_names(.Call(C_respell, messages)$value, spellings)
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
  for (name in names(options)) {
    value <- options[[name]]
    if (is.atomic(value) && anyNA(value)) stop_input(name, " must not be NA")
    if (is.numeric(value)) options[[name]] <- as.double(value)
    if (is.character(value)) options[[name]] <- as_utf8(value)
  }
  options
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
