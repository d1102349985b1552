# The report's figures, in base graphics. The library computes every point.

plot.wmlr <- function(x,
                      which = c(
                        "data", "coefficients", "residuals", "noise", "certainty", "criteria",
                        "convergence"
                      ), response = NULL, ...) {
  which <- one_of(which)
  figure <- checked(.Call(C_figure, x$json, x$sample, which, response_name(x, response)))
  panels <- lapply(figure$panels, in_level_order, x$levels)
  if (which == "data") panels <- without_tangled(panels, x)
  if (length(panels) == 0) {
    stop_input("the plot '", which, "' needs ", switch(which,
      residuals = if (is.null(x$model)) {
        "rows, which a model from a file does not hold"
      } else {
        "a predictor, and each random effect among the terms"
      },
      criteria = "a fit of a range of k",
      "what this model lacks"
    ))
  }
  layers <- unlist(lapply(panels, `[[`, "layers"), recursive = FALSE)
  labels <- vapply(layers, `[[`, "", "label")
  keyed <- layers[labels != "" & !duplicated(labels)]
  columns <- min(figure$columns, length(panels))
  rows <- min(ceiling(length(panels) / columns), 3)
  pages <- split(panels, (seq_along(panels) - 1) %/% (rows * columns))
  # One panel leaves par() alone, so that it takes its place in a layout and can be drawn on.
  if (length(panels) > 1) {
    before <- graphics::par(c("mfrow", "cex", "mar", "mgp", "oma", "ask"))
    on.exit(graphics::par(before))
    graphics::par(
      mfrow = c(rows, columns), mar = c(3.2, 3.2, 1.8, 0.8), mgp = c(2, 0.7, 0),
      oma = c(0, 0, if (length(keyed) > 1) 0.5 + ceiling(length(keyed) / 4) else 0, 0),
      ask = length(pages) > 1 && grDevices::dev.interactive()
    )
  }
  for (page in pages) {
    for (panel in page) draw_panel(panel, x$spellings, ...)
    if (length(keyed) > 1) draw_legend(keyed, if (length(panels) > 1) "ndc" else "nfc")
  }
  invisible(x)
}

# A panel moves one column and holds the rest, which misleads if R computed one from another.
without_tangled <- function(panels, fit) {
  reasons <- tangled_columns(fit)
  columns <- fit$roles$predictors
  marks <- ifelse(columns %in% names(reasons), "\001", "")
  labels <- gsub("`", "", vapply(panels, function(panel) panel$x$label, ""))
  tangled <- grepl("\001", replace_names(labels, gsub("`", "", columns), marks), fixed = TRUE)
  if (any(tangled) && all(tangled)) stop_input(reasons[[1]])
  if (any(tangled)) warn_each(paste("some panels are left out:", reasons[[1]]))
  panels[!tangled]
}

# The library puts level i at x = i - 1, in its own order. Each moves with what is drawn around it.
in_level_order <- function(panel, levels) {
  own <- levels[[panel$x$label]]
  if (length(own) == 0 || !setequal(own, panel$x$categories)) {
    return(panel)
  }
  moves <- match(panel$x$categories, own) - seq_along(own)
  panel$x$categories <- own
  panel$layers <- lapply(panel$layers, function(layer) {
    layer$x <- layer$x + moves[round(layer$x) + 1]
    layer
  })
  panel
}

mark_styles <- list(
  line = list(lty = 1, lwd = 2, pch = NA, cex = 1, alpha = 1),
  dashed = list(lty = 2, lwd = 1, pch = NA, cex = 1, alpha = 1),
  trace = list(lty = 1, lwd = 0.8, pch = NA, cex = 1, alpha = 0.35),
  segments = list(lty = 1, lwd = 2, pch = NA, cex = 1, alpha = 1),
  dots = list(lty = 0, lwd = 1, pch = 16, cex = 0.8, alpha = 0.45),
  markers = list(lty = 0, lwd = 1, pch = 16, cex = 1.3, alpha = 1),
  area = list(lty = 0, lwd = 1, pch = 15, cex = 1, alpha = 0.3)
)

draw_panel <- function(panel, spellings, ...) {
  if (panel$y$spacing == "log") {
    panel$layers <- lapply(panel$layers, function(layer) {
      layer$y[which(layer$y <= 0)] <- NA
      layer
    })
  }
  xlim <- limits(panel$x, unlist(lapply(panel$layers, `[[`, "x")))
  ylim <- limits(panel$y, unlist(lapply(panel$layers, `[[`, "y")))
  words <- in_r_names(c(panel$title, panel$x$label, panel$y$label), spellings)
  words <- gsub("\u2212", "-", words, fixed = TRUE) # pdf() has no minus sign.
  own_ticks <- panel$x$spacing %in% c("whole", "dates") || length(panel$x$categories) > 0
  frame <- list(
    x = xlim, y = ylim, type = "n", main = words[1], xlab = words[2], ylab = words[3],
    log = if (panel$y$spacing == "log") "y" else "", xaxt = if (own_ticks) "n" else "s",
    bty = "l", font.main = 1, cex.main = 1
  )
  given <- list(...)
  do.call(graphics::plot.default, c(given, frame[!names(frame) %in% names(given)]))
  if (length(panel$x$categories) > 0) {
    draw_categories(panel$x$categories)
  } else if (panel$x$spacing == "dates") {
    graphics::axis.Date(1, structure(xlim, class = "Date"))
  } else if (own_ticks) {
    graphics::axis(1, unique(round(graphics::axTicks(1))))
  }
  for (layer in panel$layers) draw_layer(layer)
}

# axis() leaves out a label that would touch the last, so long ones are made smaller.
draw_categories <- function(labels) {
  widths <- graphics::strwidth(paste0(labels, "  "))
  needed <- max(widths[-1] + widths[-length(widths)], 0) / 2
  size <- max(min(1 / needed, 1), 0.6)
  graphics::axis(1, seq_along(labels) - 1, labels, cex.axis = size, gap.axis = 0)
}

limits <- function(axis, values) {
  if (length(axis$categories) > 0) {
    return(c(0, length(axis$categories)) - 0.5)
  }
  values <- c(values[is.finite(values)], if (axis$spacing == "from zero") 0)
  if (length(values) > 0) range(values) else c(1, 1)
}

draw_layer <- function(layer) {
  style <- mark_styles[[layer$mark]]
  colour <- grDevices::adjustcolor(layer$colour, style$alpha)
  x <- layer$x
  y <- layer$y
  if (layer$mark == "area") {
    graphics::polygon(x, y, col = colour, border = NA)
  } else if (layer$mark == "segments") {
    from <- 2 * seq_len(length(x) %/% 2) - 1
    graphics::segments(x[from], y[from], x[from + 1], y[from + 1], col = colour, lwd = style$lwd)
  } else {
    graphics::points(
      x, y,
      type = if (is.na(style$pch)) "l" else "p", col = colour, lty = style$lty, lwd = style$lwd,
      pch = style$pch, cex = style$cex
    )
  }
}

# At the top of the device, or of the figure.
draw_legend <- function(layers, region) {
  style <- function(field) vapply(layers, function(l) as.double(mark_styles[[l$mark]][[field]]), 0)
  graphics::legend(
    graphics::grconvertX(0.5, region), graphics::grconvertY(1, region),
    legend = paste0(vapply(layers, `[[`, "", "label"), "    "),
    col = vapply(layers, `[[`, "", "colour"),
    lty = style("lty"), lwd = style("lwd"), pch = style("pch"), ncol = min(length(layers), 4),
    xjust = 0.5, bty = "n", xpd = NA, cex = 0.9
  )
}
