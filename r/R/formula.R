# R's formulas as the library's text. The operators stay, and R/variables.R restates what they join.

as_formula <- function(x, env, what) {
  if (is_string(x)) x <- evaluate(call("str2lang", x), baseenv(), what)
  if (is_call_to(x, "~") && !inherits(x, "formula")) x <- eval(x, env)
  if (!inherits(x, "formula") || length(x) != 3) stop_input(what, " must be such as y ~ x")
  environment(x) <- environment(x) %or% env
  x
}

# The terms of ~ a + b, "~ a + b" or "a + b".
one_sided <- function(x, what) {
  if (is_string(x)) x <- evaluate(call("str2lang", x), baseenv(), what)
  if (is_call_to(x, "~") && length(x) == 2) {
    x <- x[[2]]
  } else if (is_call_to(x, "~") || !is.language(x) && !identical(x, 1)) {
    stop_input(what, " must be a one-sided formula, such as ~ a + b")
  }
  if (identical(x, quote((Intercept)))) 1 else x
}

# The formula's environment, with what the formulas among `arguments` find in their own.
joint_environment <- function(formula, roles, arguments, columns) {
  env <- environment(formula)
  sides <- Filter(function(argument) inherits(argument, "formula"), arguments)
  used <- c(formula, roles[!names(roles) %in% names(sides)])
  used <- unlist(lapply(Filter(is.language, used), all.vars))
  for (what in names(sides)) {
    for (name in setdiff(all.names(sides[[what]]), columns)) {
      own <- get0(name, environment(sides[[what]]) %or% env)
      if (is.null(own) || identical(own, get0(name, env))) next
      if (name %in% used) {
        stop_input("'", name, "' in ", what, " is not the '", name, "' of the other arguments")
      }
      env <- list2env(setNames(list(own), name), parent = env)
    }
    used <- c(used, all.vars(sides[[what]]))
  }
  env
}

# y ~ x | id as the formula y ~ x and the group id.
split_group <- function(formula) {
  last <- length(formula)
  side <- formula[[last]]
  if (!is_call_to(side, "|")) {
    return(list(formula = formula))
  }
  if (is_call_to(side[[3]], c("+", "-", "*", "/"))) {
    stop_input(
      "there is one level of groups; to cross two columns, write | interaction(a, b), and give ",
      "the predictors of a class as class_formula = ~ ", label_of(side[[3]])
    )
  }
  formula[[last]] <- side[[2]]
  list(formula = formula, group = side[[3]])
}

join_group <- function(formula, group) {
  if (!is.null(group)) formula[[3]] <- call("|", formula[[3]], group)
  formula
}

# pscl writes the predictors of a zero class as y ~ x | z, which is how flexmix writes groups.
refuse_two_parts <- function(group, scope, point_mass) {
  is_continuous <- function(values) is.numeric(values) && any(values != round(values), na.rm = TRUE)
  if (!is.null(point_mass) || is_continuous(evaluate(group, scope$env, "group"))) {
    name <- label_of(group)
    stop_input(
      "| ", name, " is ambiguous here; write class_formula = ~ ", name, " if it predicts the ",
      "class, as in pscl's zeroinfl(), or group = ", name, " if it labels groups"
    )
  }
}

is_random_term <- function(term) is_call_to(term, "(") && is_call_to(term[[2]], c("|", "||"))

# The terms of a sum that are such as (1 + t | id), and the sum without them.
take_random_terms <- function(terms) {
  taken <- list()
  steps <- list()
  while (is_call_to(terms, c("+", "-")) && length(terms) == 3) {
    if (is_call_to(terms, "+") && is_random_term(terms[[3]])) {
      taken <- c(taken, terms[[3]][[2]])
    } else {
      steps[[length(steps) + 1]] <- list(terms[[1]], terms[[3]])
    }
    terms <- terms[[2]]
  }
  if (is_random_term(terms)) {
    taken <- c(taken, terms[[2]])
    terms <- 1
  }
  for (step in rev(steps)) terms <- as.call(list(step[[1]], terms, step[[2]]))
  list(bars = taken, rest = terms)
}

# The formula without its groups, which flexmix writes as y ~ t | id, and lme4 with their random
# effects as y ~ t + (1 + t | id). rejoin() puts them back.
split_bars <- function(formula, scope, options) {
  parts <- split_group(formula)
  terms <- parts$formula[[3]]
  taken <- take_random_terms(terms)
  if (length(taken$bars) == 0) {
    if (!is.null(parts$group)) refuse_two_parts(parts$group, scope, options$point_mass)
    return(c(parts, rejoin = function(formula) join_group(formula, parts$group)))
  }
  bar <- only_bar(taken$bars)
  if (!is.null(parts$group) || !is.null(options$random)) {
    stop_input("(", label_of(bar), ") excludes a further | and the argument random")
  }
  # R's update() turns flexmix's y ~ x | id into this.
  if (is_random_term(terms) && !identical(bar[[2]], 1)) {
    stop_input(
      "write ~ ", label_of(bar), " for groups alone, or ~ 1 + (", label_of(bar),
      ") for random effects"
    )
  }
  formula[[3]] <- taken$rest
  rejoin <- function(formula) {
    formula[[3]] <- call("+", formula[[3]], call("(", bar))
    formula
  }
  list(formula = formula, group = bar[[3]], random = call("~", bar[[2]]), rejoin = rejoin)
}

only_bar <- function(bars) {
  groups <- unique(lapply(bars, `[[`, 3))
  if (length(groups) > 1 || is_call_to(groups[[1]], c("+", "-", "*", "/", ":"))) {
    stop_input("wmlr has one level of groups; it has no nested or crossed groups")
  }
  if (length(bars) > 1 || is_call_to(bars[[1]], "||")) {
    stop_input(
      "wmlr always estimates the correlations of random effects, so put them in one term with ",
      "one bar, as in (1 + t | id)"
    )
  }
  bars[[1]]
}

# Terms as a list of text, for operators and numbers, and of expressions, for variables.
# A sum may have thousands of terms, so it is walked and not recursed into.
pieces_of <- function(terms) {
  later <- list()
  while (is_call_to(terms, c("+", "-", "*", "/", ":", "%in%", "^")) && length(terms) == 3) {
    operator <- as.character(terms[[1]])
    padded <- if (operator %in% c(":", "/", "^")) operator else paste0(" ", operator, " ")
    later[[length(later) + 1]] <- c(padded, pieces_of(terms[[3]]))
    terms <- terms[[2]]
  }
  if (is_call_to(terms, "|")) {
    stop_input("write groups last, as in y ~ x | id, or add random effects as in y ~ x + (1 | id)")
  }
  first <- if (is_call_to(terms, "(")) {
    c("(", pieces_of(terms[[2]]), ")")
  } else if (is_call_to(terms, c("+", "-"))) {
    c(as.character(terms[[1]]), pieces_of(terms[[2]]))
  } else {
    list(if (is.language(terms)) terms else label_of(terms))
  }
  c(first, unlist(rev(later), recursive = FALSE))
}

# Of text such as "a + b@1; c@2,3".
nested_pieces <- function(nested) {
  if (!is.character(nested) || anyNA(nested)) stop_input("nested must be such as 'a@1; b@2,3'")
  parts <- trimws(unlist(strsplit(nested, ";", fixed = TRUE)))
  pieces <- lapply(parts, function(part) {
    terms <- sub("@[^@]*$", "", part)
    c("; ", pieces_of(one_sided(terms, "nested")), substring(part, nchar(terms) + 1))
  })
  unlist(pieces, recursive = FALSE)[-1]
}

# The terms with "." written out.
without_dot <- function(terms, columns) {
  if (!"." %in% all.vars(terms)) {
    return(terms)
  }
  if (length(columns) == 0) stop_input("the data has no columns for '.' to stand for")
  all <- Reduce(function(sum, name) call("+", sum, name), lapply(columns, as.name))
  if (is.name(terms)) all else do.call(substitute, list(terms, list(. = call("(", all))))
}

# The names in the offsets of some terms.
offset_names <- function(terms) {
  unlist(lapply(Filter(function(piece) is_call_to(piece, "offset"), pieces_of(terms)), all.vars))
}

# `variables` are by their labels.
text_of <- function(pieces, variables) {
  written <- vapply(pieces, is.language, NA)
  pieces[written] <- lapply(variables[vapply(pieces[written], label_of, "")], `[[`, "text")
  paste(unlist(pieces), collapse = "")
}
