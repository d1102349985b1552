#include "engine/passes/learning.hpp"

#include <algorithm>
#include <utility>

#include "base/kernels/linear.hpp"

namespace wmlr {
namespace {

// Calls use(x, weight) for each row.
template <typename Use>
void for_each_argument(const Query& query, const Block& block, Workspace& workspace,
                       const Use& use) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  const Sheet values = workspace.sheet(1, chunk.capacity());
  while (chunk.advance()) {
    project(chunk.rows(), query.indices.data(), values);
    for (std::size_t row = 0; row < chunk.rows().count; ++row) {
      if (chunk.weights()[row] > 0) {
        use(values[0][row], chunk.weights()[row]);
      }
    }
  }
}

// rₙ²
double squared_remainder(const Query& query, double x) {
  double remainder = 1;
  double before = 0;
  for (std::size_t j = 0; j < query.settings.size(); ++j) {
    const double q = remainder / query.parameters[j];
    remainder = (x - query.settings[j]) * q - query.parameters[j] * std::exchange(before, q);
  }
  return remainder * remainder;
}

double origin_of(const Query& query) { return query.settings.empty() ? 0 : query.settings[0]; }

// What each row adds to the first sum of kPolynomial, or to the second.
template <int kPower>
void weigh_by_remainder(const RowFacts& rows, double* weights) {
  const std::size_t count = rows.chunk.rows().count;
  project(rows.chunk.rows(), rows.query.indices.data(), {weights, count, 1});
  for (std::size_t row = 0; row < count; ++row) {
    const double x = weights[row];
    weights[row] = rows.chunk.weights()[row] * squared_remainder(rows.query, x) *
                   (kPower == 0 ? 1 : x - origin_of(rows.query));
  }
}

}  // namespace

const Pass kPolynomialPass = {
    [](const Query& query, const Dimensions& dimensions) {
      return ListSizes{dimensions.width(), 0, query.settings.size(), query.settings.size()};
    },
    [](const Query&, const Dimensions&) { return std::size_t{2}; },
    [](const Query& query, const Block& block, Workspace& workspace, double* sums) {
      const double origin = origin_of(query);
      for_each_argument(query, block, workspace, [&](double x, double weight) {
        const double mass = weight * squared_remainder(query, x);
        sums[0] += mass;
        sums[1] += mass * (x - origin);
      });
    },
    [](const Query&, const Dimensions&) {
      return Disclosure{
          .weightings = {{.weigh = weigh_by_remainder<0>}, {.weigh = weigh_by_remainder<1>}}};
    }};

const Pass kRanksPass = {
    [](const Query& query, const Dimensions& dimensions) {
      return ListSizes{dimensions.width(), 0, 0, query.settings.size()};
    },
    [](const Query& query, const Dimensions&) { return query.settings.size() + 1; },
    [](const Query& query, const Block& block, Workspace& workspace, double* sums) {
      for_each_argument(query, block, workspace, [&](double x, double weight) {
        sums[std::ranges::lower_bound(query.settings, x) - query.settings.begin()] += weight;
      });
    },
    nullptr};

}  // namespace wmlr
