#include "passes/unit_scores.hpp"

#include <algorithm>
#include <functional>

namespace wmlr {

void write_scores(const Chunk& chunk, Sheet scores, const Picked& picked, GramPanel& panel,
                  std::size_t first) {
  const std::size_t count = picked.units.size();
  const auto write = [&](std::size_t coordinate, const auto& of_row) {
    double* line = panel.line(first + coordinate);
    if (!chunk.grouped()) {
      for (std::size_t i = 0; i < count; ++i) {
        line[i] = picked.factors[i] * of_row(picked.units[i]);
      }
      return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const auto [begin, end] = chunk.rows_of(picked.units[i]);
      double sum = 0;
      for (std::size_t row = begin; row < end; ++row) {
        sum += chunk.weights_in_group()[row] * of_row(row);
      }
      line[i] = picked.factors[i] * sum;
    }
  };
  const Rows terms = chunk.terms();
  const double* s = scores[0];
  write(0, [s](std::size_t row) { return s[row]; });
  for (std::size_t column = 0; column < terms.columns; ++column) {
    write(column + 1,
          [&terms, s, column](std::size_t row) { return s[row] * terms.centred(row, column); });
  }
  for (std::size_t own = 1; own < scores.lines; ++own) {
    write(terms.columns + own, [line = scores[own]](std::size_t row) { return line[row]; });
  }
}

void write_covariates(const Chunk& chunk, const Picked& picked, GramPanel& panel, std::size_t end) {
  const std::size_t start = end - chunk.shape().class_width();
  std::copy(picked.factors.begin(), picked.factors.end(), panel.line(start));
  for (std::size_t column = 0; column < chunk.shape().covariates; ++column) {
    for (std::size_t i = 0; i < picked.units.size(); ++i) {
      panel.line(start + 1 + column)[i] =
          picked.factors[i] * chunk.covariates().centred(picked.units[i], column);
    }
  }
}

void Coupling::subtract(const Classifier& classes, std::size_t j, GramPanel& panel,
                        double* gram) const {
  if (lines_.lines == 0) {
    return;
  }
  const std::size_t width = chunk_.shape().term_width();
  classes.kernel().couple(classes.rows_of(j), lines_);
  std::fill_n(part_, triangle(width), 0.0);
  const auto posterior = [&](std::size_t unit) { return classes.posterior()[j][unit]; };
  for_each_batch(chunk_, panel, 0, posterior, [&](const Picked& picked) {
    for (std::size_t effect = 0; effect < lines_.lines; ++effect) {
      write_scores(chunk_, lines_.part(effect, 1), picked, panel, 0);
      panel.add_vectors(picked.units.size(), part_, width);
    }
  });
  std::transform(gram, gram + triangle(width), part_, gram, std::minus());
}

}  // namespace wmlr
