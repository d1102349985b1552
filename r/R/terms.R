# A fit's terms, their values, and tests that compare fits with and without them.

# Those of the regression, without the groups and random effects.
terms.wmlr <- function(x, ...) {
  require_one_response(x, "set of terms")
  formula <- split_group(formula(x))$formula
  formula[[3]] <- take_random_terms(formula[[3]])$rest
  terms(formula, ...)
}

model.matrix.wmlr <- function(object, data = NULL, ...) {
  chkDots(...)
  require_one_response(object, "model matrix")
  rows <- rows_to_score(object, data, NULL)
  found <- checked(.Call(C_design, object$json, rows$sites), object$spellings)
  values <- matrix(unlist(found$values), ncol = length(found$terms), byrow = TRUE)
  if (nrow(values) != nrow(rows$frame)) stop_input("the data has a missing predictor")
  dimnames(values) <- list(row.names(rows$frame), in_r_names(found$terms, object$spellings))
  values[, own_order(found$terms, "coefficient", object$spellings), drop = FALSE]
}

as_anova <- function(table, ...) {
  structure(table, heading = paste0(c(...), c("", "\n")), class = c("anova", "data.frame"))
}

anova.wmlr <- function(object, ..., test = c("Chisq", "LRT")) {
  one_of(test)
  fits <- list(object, ...)
  if (length(fits) == 1) {
    return(term_tests(object))
  }
  lapply(fits, require_fit)
  each <- function(field) unlist(lapply(fits, function(fit) toString(fit[[field]])))
  responses <- vapply(fits, function(fit) label_of(lapply(c(formula(fit)), `[[`, 2)), "")
  if (length(unique(paste(responses, each("rows"), each("observations")))) > 1) {
    stop_input("these fits differ in their response, or in their numbers of rows or groups")
  }
  table <- do.call(rbind, lapply(fits, glance))[c("k", "df", "AIC", "BIC", "logLik")]
  names(table)[2] <- "npar"
  table$Df <- c(NA, diff(table$npar))
  table$Chisq <- c(NA, 2 * diff(table$logLik)) * sign(table$Df)
  # The chi-square law needs one model within the other, and away from the edge of its range.
  kinds <- paste(each("k"), each("family"), vapply(fits, class_count, 0))
  holds <- c(FALSE, kinds[-1] == kinds[-length(kinds)]) & table$Df != 0 &
    !any(unlist(lapply(fits, function(fit) traits_of(fit)[c("surveyed", "shaped")])))
  table[["Pr(>Chisq)"]] <- ifelse(holds, pchisq(table$Chisq, abs(table$Df), lower.tail = FALSE), NA)
  formulas <- vapply(fits, function(fit) label_of(formula(fit)), "")
  as_anova(table, paste0("Model ", seq_along(fits), ": ", formulas, collapse = "\n"), paste(
    "Likelihood-ratio tests of nested models.",
    if (!all(holds[-1])) {
      "There is none with survey weights or a chosen shape, nor across families or k."
    }
  ))
}

class_count <- function(object) max(object$estimates$component)

term_tests <- function(object) {
  labels <- attr(terms(object), "term.labels")
  tests <- lapply(labels, wald_test, object = object)
  each <- function(field) vapply(tests, function(test) unname(test[[field]]), 0)
  table <- data.frame(each("parameter"), each("statistic"), each("p.value"), row.names = labels)
  as_anova(
    setNames(table, c("Df", "Wald", "Pr(>Wald)")), label_of(formula(object)),
    "Wald tests that a term, and all that contain it, are 0 in every class."
  )
}

drop1.wmlr <- function(object, scope, test = c("none", "Chisq", "LRT"), k = 2, ...) {
  chkDots(...)
  tested <- one_of(test) != "none"
  if (missing(scope)) scope <- drop.scope(terms(object))
  if (!is.character(scope)) scope <- attr(terms(update(terms(object), scope)), "term.labels")
  if (!all(scope %in% attr(terms(object), "term.labels"))) {
    stop_input("scope must be among the formula's terms")
  }
  if (traits_of(object)$shaped) {
    stop_input("this fit added a shape to its model; fit that model directly, as its summary shows")
  }
  caller <- parent.frame()
  smaller <- lapply(scope, function(term) {
    call <- update(object, paste(". ~ . -", term), evaluate = FALSE)
    call[c("start", "class_order", "shape", "keep_all", "criterion", "min_class_size")] <- NULL
    call[c("replicates", "level")] <- NULL
    call[c("k", "covariance")] <- list(object$k, "none")
    eval(call, list2env(as.list(environment(object$formula)), parent = caller))
  })
  tests <- lapply(smaller, function(fit) anova(fit, object)[2, ])
  each <- function(field) c(NA, vapply(tests, `[[`, 0, field))
  table <- data.frame(
    Df = each("Df"), AIC = vapply(c(list(object), smaller), AIC, 0, k = k),
    row.names = c("<none>", scope)
  )
  if (tested) table[c("LRT", "Pr(>Chi)")] <- list(each("Chisq"), each("Pr(>Chisq)"))
  as_anova(table, "Single term deletions, from every class", label_of(formula(object)))
}

# For emmeans, to which the classes are the levels of one more factor, `component`.
recover_data.wmlr <- function(object, data = NULL, ...) { # nolint: object_name.
  terms <- delete.response(terms(object))
  if (is.null(data) && all(all.vars(terms) %in% names(object$model))) data <- object$model
  emmeans::recover_data(object$call %or% quote(wmlr()), terms, object$na.action, data = data, ...)
}

emm_basis.wmlr <- function(object, trms, xlev, grid, ...) { # nolint: object_name.
  values <- model.matrix(object, grid)
  estimates <- estimates_of(object, "regression")
  names <- c(object$class_names, seq_len(object$k))[seq_len(object$k)]
  misc <- if (object$k > 1) list(ylevs = list(component = names)) else list()
  link <- traits_of(object)$link
  # An ordinal response's means stay on its hidden scale, since no one link leads back from it.
  if (startsWith(object$family, "ordinal")) link <- "identity"
  if (link != "identity") misc[c("tran", "inv.lbl")] <- list(link, "response")
  list(
    X = kronecker(diag(object$k), values), bhat = estimates$estimate, V = vcov(object),
    nbasis = matrix(NA), dffun = function(k, dfargs) Inf, dfargs = list(), misc = misc
  )
}
