#include "engine/passes/unit_gradients.hpp"

#include <algorithm>
#include <functional>

#include "base/kernels/sparse.hpp"

namespace wmlr {

namespace {

// The rows of the picked units in turn, each with what multiplies it in its unit's vector.
struct PickedRows {
  struct Row {
    std::size_t vector;
    std::size_t row;
    std::ptrdiff_t place;  // Of its cell in a column, from that of row 0.
    double factor;
    double multiplier;  // Times the gradient in η.
  };

  PickedRows(const Chunk& chunk, const Picked& picked, const double* gradients)
      : vectors(picked.units.size()), grouped(chunk.grouped()) {
    rows.reserve(vectors);
    for (std::size_t i = 0; i < vectors; ++i) {
      const auto [begin, end] = chunk.rows_of(picked.units[i]);
      for (std::size_t row = begin; row < end; ++row) {
        const double factor = picked.factors[i] * (grouped ? chunk.weights_in_group()[row] : 1);
        rows.push_back({i, row, chunk.rows().at(row, 0) - chunk.rows().cells, factor,
                        factor * gradients[row]});
      }
    }
  }

  // Writes each unit's sum of of_row(row).
  void write(double* line, const auto& of_row) const {
    if (!grouped) {
      std::ranges::transform(rows, line, of_row);
      return;
    }
    std::fill_n(line, vectors, 0.0);
    for (const Row& row : rows) {
      line[row.vector] += of_row(row);
    }
  }

  std::size_t vectors;
  bool grouped;
  std::vector<Row> rows;
};

}  // namespace

void write_gradients(const Chunk& chunk, Sheet gradients, const Picked& picked, GramPanel& panel,
                     std::size_t first) {
  using Row = PickedRows::Row;
  const Rows& terms = chunk.terms();
  const PickedRows all(chunk, picked, gradients[0]);
  all.write(panel.line(first), [](const Row& row) { return row.multiplier; });
  for (const auto& [begin, end] : DenseRuns(terms)) {
    for (std::size_t column = begin; column < end; ++column) {
      all.write(panel.line(first + 1 + column),
                [cells = terms.at(0, column), centre = terms.centre[column]](const Row& row) {
                  return row.multiplier * (cells[row.place] - centre);
                });
    }
  }
  if (terms.sparse != nullptr) {
    panel.sparse().begin_rows(terms, first);
    for (const Row& row : all.rows) {
      panel.sparse().add_row(row.vector, row.row, row.multiplier);
    }
  }
  for (std::size_t own = 1; own < gradients.lines; ++own) {
    all.write(panel.line(first + terms.columns + own),
              [line = gradients[own]](const Row& row) { return row.factor * line[row.row]; });
  }
}

void write_covariates(const Chunk& chunk, const Picked& picked, GramPanel& panel, std::size_t end) {
  const std::size_t start = end - chunk.dimensions().class_width();
  std::copy(picked.factors.begin(), picked.factors.end(), panel.line(start));
  for (std::size_t column = 0; column < chunk.dimensions().covariates; ++column) {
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
  const std::size_t width = chunk_.dimensions().term_width();
  classes.kernel().couple(classes.rows_of(j), lines_);
  std::fill_n(part_, triangle(width), 0.0);
  const auto posterior = [&](std::size_t unit) { return classes.posterior()[j][unit]; };
  for_each_batch(chunk_, panel, 0, posterior, [&](const Picked& picked) {
    for (std::size_t effect = 0; effect < lines_.lines; ++effect) {
      write_gradients(chunk_, lines_.part(effect, 1), picked, panel, 0);
      panel.add_vectors(picked.units.size(), part_, width);
    }
  });
  std::transform(gram, gram + triangle(width), part_, gram, std::minus());
}

}  // namespace wmlr
