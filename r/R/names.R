# Terms as lm() names and orders them: fb, where the library says f[b] or relevel(f, ref = "c")[b].

# A row for each term and variable: the library's name, R's, and R's with its levels in brackets.
# Terms of one `block` come from one term of the formula, and `rank` orders them.
spellings_of <- function(parts, variables) {
  labels <- unlist(lapply(unname(variables), `[[`, "labels")) %or% character()
  levels <- levels_by_name(variables)
  spell <- function(part) {
    known <- part$variables %in% names(labels)
    label <- ifelse(known, labels[part$variables], part$written)
    suffix <- part$suffixes
    rank <- numeric(length(suffix))
    for (i in which(part$split)) {
      own <- levels[[part$variables[i]]]
      place <- match(suffix[i], names(own))
      # Without levels of R's, the library's order stands.
      rank[i] <- if (is.na(place)) match(suffix[i], c(1:999, "FALSE", "TRUE"), 0) else place
      if (!is.na(place)) suffix[i] <- own[[place]]
    }
    list(
      library = part$term, r = paste0(label, suffix, collapse = ":"),
      bracketed = paste0(label, ifelse(part$split, paste0("[", suffix, "]"), ""), collapse = ":"),
      block = paste(part$variables, collapse = ":"),
      rank = if (any(lengths(levels[part$variables]) > 0)) sum(rank * 1024^seq_along(rank)) else 0
    )
  }
  terms <- lapply(parts, spell)
  each <- function(field, type) vapply(terms, `[[`, type, field)
  spellings <- data.frame(
    library = c(each("library", ""), names(labels)), r = c(each("r", ""), unname(labels)),
    bracketed = c(each("bracketed", ""), unname(labels)),
    block = c(each("block", ""), names(labels)), rank = c(each("rank", 0), numeric(length(labels)))
  )
  spellings <- spellings[!duplicated(spellings$library), ]
  shared <- spellings$r %in% spellings$r[duplicated(spellings$r)]
  spellings$r[shared] <- spellings$bracketed[shared]
  spellings
}

# The levels of R/variables.R, by the library's names of their variables.
levels_by_name <- function(variables) {
  names <- vapply(variables, function(variable) names(variable$labels)[1], "")
  setNames(lapply(variables, `[[`, "levels"), names)
}

# Of the estimates of one or more components, whose terms have the library's names.
own_order <- function(terms, kinds, spellings, components = 1) {
  at <- match(terms, spellings$library)
  block <- paste(components, kinds, ifelse(is.na(at), terms, spellings$block[at]))
  order(match(block, block), spellings$rank[at])
}

in_r_names <- function(text, spellings) {
  at <- match(text, spellings$library)
  text[!is.na(at)] <- spellings$r[at[!is.na(at)]]
  text[is.na(at)] <- replace_names(text[is.na(at)], spellings$library, spellings$r)
  text
}

# Any names `from` come first, and become `to`.
in_library_names <- function(text, spellings, from = NULL, to = NULL) {
  from <- c(from, spellings$r, spellings$bracketed, spellings$library)
  replace_names(text, as_utf8(from), c(to, rep(spellings$library, 3)))
}

# In one pass, and whole names only. The longest is taken, so its parts are left alone.
replace_names <- function(text, from, to) {
  if (all(from == to)) {
    return(text)
  }
  whole <- paste(unique(text), collapse = "\n")
  found <- from[vapply(from, grepl, NA, whole, fixed = TRUE)]
  if (length(found) == 0) {
    return(text)
  }
  escaped <- gsub("([[:punct:]])", "\\\\\\1", found[order(-nchar(found))], perl = TRUE)
  pattern <- sprintf("(*UCP)(?<![\\w.`])(?:%s)(?![\\w`]|\\.\\w)", paste(escaped, collapse = "|"))
  matches <- gregexpr(pattern, text, perl = TRUE)
  regmatches(text, matches) <- lapply(regmatches(text, matches), function(x) to[match(x, from)])
  text
}
