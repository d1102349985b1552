#include "engine/passes/values.hpp"

#include <algorithm>
#include <cmath>

#include "base/kernels/linear.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {
namespace {

// Each fourth step divides all that follow it.
void count_multiples(double y, double weight, double* counts) {
  static constexpr auto kSteps = [] {
    std::array<double, ValuesLayout::kSteps> steps{};
    for (std::size_t number = 0; number < steps.size(); ++number) {
      steps[number] = ValuesLayout::step(number);
    }
    return steps;
  }();
  for (std::size_t number = 0; number < kSteps.size(); ++number) {
    if (is_multiple(y, kSteps[number])) {
      counts[number] += weight;
    } else if (number % 4 == 0) {
      return;
    }
  }
}

// A weight that was computed may miss a whole number by rounding.
double count_fractional(const double* weights, std::size_t count) {
  return static_cast<double>(std::count_if(weights, weights + count, [](double weight) {
    return weight != 1 && std::abs(weight - std::round(weight)) > 1e-9 * weight;
  }));
}

void sum_values(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  using At = ValuesLayout;
  for (Chunk chunk(block, Chunk::Length::kShort, workspace); chunk.advance();) {
    const std::size_t count = chunk.rows().count;
    sums[At::kSquaredWeights] += dot(chunk.weights(), chunk.weights(), count);
    sums[At::kFractionalRows] += count_fractional(chunk.weights_in_group(), count);
    sums[At::kFractionalGroups] +=
        count_fractional(chunk.unit_weights(), chunk.grouped() ? chunk.units() : 0);
    for (std::size_t row = 0; row < count; ++row) {
      const double weight = chunk.weights()[row];
      const double y = *chunk.rows().at(row, block.dimensions.column(Outcome::kResponse));
      sums[At::kNegative + (y < 0 ? 0 : 1)] += weight;
      if (y == query.point_mass.value_or(0)) {
        sums[At::kAtPoint] += weight;
      } else {
        sums[At::kOffPoint] += weight;
        count_multiples(y, weight, sums + At::kMultiples);
      }
    }
  }
}

// The difference of two counts could be one person, so each count is all or nothing.
void blur_values(std::span<const double> exact, bool /*hid*/, std::span<double> sums) {
  using At = ValuesLayout;
  sums[At::kOffPoint] = exact[At::kAtPoint] + exact[At::kOffPoint] - sums[At::kAtPoint];
  for (const std::size_t place : {At::kFractionalRows, At::kFractionalGroups}) {
    sums[place] = std::min(exact[place], 1.0);
  }
  for (std::size_t place = At::kMultiples; place < At::kSize; ++place) {
    sums[place] = exact[place] > kNearlyAll * exact[At::kOffPoint] ? sums[At::kOffPoint] : 0;
  }
}

Disclosure disclosure_of_values(const Query& /*query*/, const Dimensions& /*dimensions*/) {
  const auto weigh_by_square = [](const RowFacts& rows, double* weights) {
    multiply(rows.chunk.weights(), rows.chunk.weights(), rows.chunk.rows().count, weights);
  };
  return {.weightings = {{Weighting::Kind::kMembership, {}, weigh_equally},
                         {.weigh = weigh_as_declared},
                         {.weigh = weigh_by_square}},
          .tallies = {{ValuesLayout::kAtPoint}, {ValuesLayout::kNegative, 2}},
          .blur = blur_values};
}

}  // namespace

bool is_multiple(double value, double step) {
  const double steps = std::abs(value) / step;
  const double nearest = steps + 0x1p52 - 0x1p52;
  return nearest > 0 && std::abs(steps - nearest) < std::min(1e-7 * steps, 0.05);
}

const Pass kValuesPass = {[](const Query&, const Dimensions&) { return ListSizes{}; },
                          [](const Query&, const Dimensions&) { return ValuesLayout::kSize; },
                          sum_values, disclosure_of_values};

}  // namespace wmlr
