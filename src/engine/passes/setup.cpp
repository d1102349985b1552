// The moments from which the solvers' coordinates are made.
#include <algorithm>
#include <numeric>

#include "base/kernels/gram.hpp"
#include "base/kernels/linear.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {
namespace {

// Σ a. Then, over the units: their number, Σ weight² and Σ weight.
void sum_totals(const Query& /*query*/, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  MomentSums totals(1, block.dimensions.width(), workspace);
  const Sheet weights = workspace.sheet(1, chunk.capacity());
  double* of_units = sums + block.dimensions.width();
  while (chunk.advance()) {
    std::copy_n(chunk.weights(), chunk.rows().count, weights[0]);
    totals.add(chunk.rows(), weights);
    const double* unit_weights = chunk.unit_weights();
    of_units[1] += dot(unit_weights, unit_weights, chunk.covariates().count);
    of_units[2] += std::accumulate(unit_weights, unit_weights + chunk.covariates().count, 0.0);
  }
  totals.add_to(sums);
  of_units[0] += static_cast<double>(chunk.grouped() ? chunk.units() : block.end - block.begin);
}

// A group's weight is shared among its rows, which may be of many people.
void weigh_units(const RowFacts& rows, double* weights) {
  for (std::size_t unit = 0; unit < rows.chunk.units(); ++unit) {
    const auto [begin, end] = rows.chunk.rows_of(unit);
    std::fill(weights + begin, weights + end,
              rows.chunk.unit_weights()[unit] / static_cast<double>(end - begin));
  }
}

Disclosure disclosure_of_totals(const Query& /*query*/, const Dimensions& /*dimensions*/) {
  using enum Weighting::Kind;
  using enum Weighting::Reach;
  return {.weightings = {{kMembership, kTerms, weigh_equally},
                         {kSum, kAllColumns, weigh_as_declared},
                         {kSquare, kAlone, weigh_units}}};
}

// Each row's own weight × index²
void weigh_by_index(const RowFacts& rows, double* weights) {
  const std::size_t count = rows.chunk.rows().count;
  project(rows.chunk.rows(), rows.query.indices.data(), {weights, count, 1});
  multiply(weights, weights, count, weights);
  multiply(weights, rows.chunk.weights(), count, weights);
}

// Changes the sums of a aᵀ to what they would be, had each response been cut to the limits, and
// each at a point mass been put at the centre.
void move_responses(const Query& query, const Chunk& chunk, const double* mass, double* sums) {
  const Rows& rows = chunk.rows();
  double* of_response = sums + triangle(rows.columns);
  for (std::size_t row = 0; row < rows.count; ++row) {
    const double y = *rows.at(row, chunk.dimensions().column(Outcome::kResponse));
    const double change = y == query.point_mass
                              ? -rows.centred(row, rows.columns - 1)
                              : std::clamp(y, query.measurement.lower, query.measurement.upper) - y;
    of_response[0] += mass[row] * change;
    for (std::size_t column = 0; column < rows.columns && change != 0; ++column) {
      of_response[1 + column] += mass[row] * change * rows.centred(row, column);
    }
    of_response[rows.columns] +=
        mass[row] * change * (rows.centred(row, rows.columns - 1) + change);
  }
}

// No solver needs the second moments of the extra columns, and the square of a count's log
// factorial is often mostly one row's. So they are 0.
void sum_gram(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const Dimensions& dimensions = block.dimensions;
  GramPanel panel(dimensions.width(), workspace, block.sparse);
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  double* mass = workspace.take(chunk.capacity());
  while (chunk.advance()) {
    weigh_by_index({query, chunk, workspace}, mass);
    panel.add_rows(chunk.rows(), mass, 0, sums);
    if (!query.measurement.exact() || query.point_mass) {
      move_responses(query, chunk, mass, sums);
    }
  }
  const std::size_t first_extra = 1 + dimensions.first_extra();
  std::fill(sums + triangle(first_extra), sums + triangle(dimensions.columns()), 0.0);
  std::fill_n(sums + triangle(dimensions.columns()) + first_extra, dimensions.extras, 0.0);
}

// The Gram matrix's diagonal, which likewise leaves out the extra columns.
void sum_squares(const Query& /*query*/, const Block& block, Workspace& workspace, double* sums) {
  const Dimensions& dimensions = block.dimensions;
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  while (chunk.advance()) {
    for (std::size_t row = 0; row < chunk.rows().count; ++row) {
      const double weight = chunk.weights()[row];
      sums[0] += weight;
      for (std::size_t column = 0; column < dimensions.columns() && weight > 0; ++column) {
        if (column < dimensions.first_extra() || column == dimensions.column(Outcome::kWorking)) {
          const double value = chunk.rows().centred(row, column);
          sums[1 + column] += weight * value * value;
        }
      }
    }
  }
}

template <bool AtPoint>
void weigh_one_part(const RowFacts& rows, double* weights) {
  weigh_by_index(rows, weights);
  const std::size_t response = rows.chunk.dimensions().column(Outcome::kResponse);
  for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
    const bool at_point = *rows.chunk.rows().at(row, response) == rows.query.point_mass;
    weights[row] = at_point == AtPoint ? weights[row] : 0;
  }
}

// Moving the rows at a point mass shows their sums, and so those of the other rows.
Disclosure disclosure_of_gram(const Query& query, const Dimensions& /*dimensions*/) {
  using enum Weighting::Kind;
  using enum Weighting::Reach;
  Disclosure disclosure{.weightings = {{kSum, kResponse, weigh_by_index, 2}}};
  if (query.point_mass) {
    disclosure.weightings.push_back({kMembership, kTerms, weigh_one_part<true>});
    disclosure.weightings.push_back({kMembership, kTerms, weigh_one_part<false>});
  }
  return disclosure;
}

}  // namespace

const Pass kTotalsPass = {
    [](const Query&, const Dimensions&) { return ListSizes{}; },
    [](const Query&, const Dimensions& dimensions) { return dimensions.width() + 3; }, sum_totals,
    disclosure_of_totals};

// Σ index² a aᵀ
const Pass kGramPass = {
    [](const Query&, const Dimensions& dimensions) { return ListSizes{dimensions.width()}; },
    [](const Query&, const Dimensions& dimensions) { return triangle(dimensions.width()); },
    sum_gram, disclosure_of_gram};

const Pass kSquaresPass = {
    [](const Query&, const Dimensions&) { return ListSizes{}; },
    [](const Query&, const Dimensions& dimensions) { return dimensions.width(); }, sum_squares,
    [](const Query&, const Dimensions&) {
      return Disclosure{.weightings = {{Weighting::Kind::kSum, Weighting::Reach::kResponse,
                                        weigh_as_declared, 2}}};
    }};

}  // namespace wmlr
