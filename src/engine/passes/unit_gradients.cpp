#include "engine/passes/unit_gradients.hpp"

#include <algorithm>

#include "base/kernels/linear.hpp"
#include "base/kernels/sparse.hpp"

namespace wmlr {

namespace {

constexpr std::size_t kCoupledAtOnce = 32;  // Terms.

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

  bool are_whole_tiles() const {
    return !grouped && vectors > 0 && vectors % kTileRows == 0 && rows[0].row % kTileRows == 0 &&
           rows.back().row - rows[0].row + 1 == vectors;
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
    if (all.are_whole_tiles()) {
      Rows run = terms.only(begin, end - begin);
      run.cells = terms.at(all.rows[0].row, begin);
      run.count = all.vectors;
      scale_columns(run, panel.line(first), panel.lines(first + 1 + begin, end - begin));
      continue;
    }
    for (std::size_t column = begin; column < end; ++column) {
      all.write(panel.line(first + 1 + column),
                [cells = terms.at(0, column), centre = terms.centre[column]](const Row& row) {
                  return row.multiplier * (cells[row.place] - centre);
                });
    }
  }
  if (terms.sparse != nullptr) {
    panel.sparse().begin_rows(terms, first + 1, first);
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

Coupling::Coupling(const Query& query, const Chunk& chunk, Curvature which, Workspace& workspace)
    : chunk_(chunk),
      which_(which),
      vectors_(workspace.sheet(
          query.couples_rows() ? std::min(kCoupledAtOnce, chunk.dimensions().term_width()) : 0,
          chunk.capacity())),
      lanes_(workspace.take(vectors_.lines * chunk.dimensions().term_width() * kMaxLanes)),
      part_(workspace.take(vectors_.lines * chunk.dimensions().term_width())) {}

void Coupling::subtract(const Classifier& classes, std::size_t j, double* gram) const {
  const Rows& terms = chunk_.terms();
  for (std::size_t first = 0; first < terms.width() && vectors_.lines > 0;
       first += vectors_.lines) {
    const Sheet batch = vectors_.part(0, std::min(vectors_.lines, terms.width() - first));
    for (std::size_t line = 0; line < batch.lines; ++line) {
      for (std::size_t row = 0; row < terms.count; ++row) {
        batch[line][row] = first + line == 0 ? 1 : terms.centred(row, first + line - 1);
      }
    }
    classes.kernel().couple(classes.rows_of(j), which_, batch);
    for (std::size_t line = 0; line < batch.lines; ++line) {
      multiply(batch[line], chunk_.weights(), terms.count, batch[line]);
      multiply(batch[line], classes.row_posterior()[j], terms.count, batch[line]);
    }
    MomentSums moments(batch.lines, terms.width(), lanes_);
    moments.add(terms, batch);
    std::fill_n(part_, batch.lines * terms.width(), 0.0);
    moments.add_to(part_);
    for (std::size_t line = 0; line < batch.lines; ++line) {
      add_multiple(-1, part_ + line * terms.width(), first + line + 1,
                   gram + triangle(first + line));
    }
  }
}

}  // namespace wmlr
