#include "passes/ties.hpp"

#include <algorithm>
#include <cmath>

#include "passes/pass.hpp"

namespace wmlr {
namespace {

// A sign is one bit of the hash. Weights wait under each byte's value, so a row costs eight adds.
class Sketch {
 public:
  explicit Sketch(Workspace& workspace) : by_byte_(workspace.zeros(kBytes * kValues)) {}

  void add(std::uint64_t hash, double weight) {
    hash = scramble(hash + 1);
    for (std::size_t byte = 0; byte < kBytes; ++byte, hash >>= 8U) {
      by_byte_[byte * kValues + hash % kValues] += weight;
    }
  }

  // Folding the upper half onto the lower leaves the bits below the top one.
  void add_to(double* sums) {
    for (std::size_t byte = 0; byte < kBytes; ++byte) {
      double* weights = by_byte_ + byte * kValues;
      for (std::size_t half = kValues / 2; half > 0; half /= 2, ++sums) {
        for (std::size_t value = 0; value < half; ++value) {
          *sums += weights[half + value] - weights[value];
          weights[value] += weights[half + value];
        }
      }
    }
  }

 private:
  static constexpr std::size_t kBytes = TiesLayout::kSigns / 8;
  static constexpr std::size_t kValues = 256;

  double* by_byte_;
};

void count_multiples(double y, double weight, double* counts) {
  static constexpr auto kPerStep = [] {
    std::array<double, TiesLayout::kSteps> inverses{};
    for (std::size_t number = 0; number < inverses.size(); ++number) {
      inverses[number] = 1 / TiesLayout::step(number);
    }
    return inverses;
  }();
  for (std::size_t number = 0; number < kPerStep.size(); ++number) {
    const double steps = std::abs(y) * kPerStep[number];
    const double nearest = steps + 0x1p52 - 0x1p52;
    if (nearest > 0 &&
        std::abs(steps - nearest) < std::min(1e-7 * steps, 0.05)) {  // As in a float.
      counts[number] += weight;
    } else if (number % 4 == 0) {
      return;
    }
  }
}

void sum_ties(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  Sketch predictors(workspace);
  Sketch rows(workspace);
  Sketch responses(workspace);
  const std::size_t response = block.shape.columns() - 1;
  while (chunk.advance()) {
    for (std::size_t first = 0; first < chunk.rows().count; first += kTileRows) {
      const double* y = chunk.rows().at(first, response);
      TileHashes of_x{};
      TileHashes of_y{};
      hash_columns(chunk.rows().at(first, 0), block.shape.predictors, of_x);
      hash_columns(y, 1, of_y);
      for (std::size_t row = 0; row < kTileRows; ++row) {
        const double weight = chunk.weights()[first + row];
        const double raw = query.point_mass ? *chunk.rows().at(first + row, response - 1) : y[row];
        sums[TiesLayout::kNegative] += raw < 0 ? weight : 0;
        if (raw == query.point_mass.value_or(0)) {
          sums[TiesLayout::kLeftOut] += weight;
          continue;
        }
        predictors.add(of_x[row], weight);
        rows.add(scramble(of_x[row]) + of_y[row], weight);
        responses.add(of_y[row], weight);
        count_multiples(y[row], weight, sums + TiesLayout::kMultiples);
      }
    }
  }
  predictors.add_to(sums + TiesLayout::kPredictors);
  rows.add_to(sums + TiesLayout::kRows);
  responses.add_to(sums + TiesLayout::kResponses);
}

void sum_scale(const Query& /*query*/, const Block& block, Workspace& workspace, double* sums) {
  constexpr double kOffStep = 0.011;  // So that 3.33 is a multiple of a third.
  const std::size_t response = block.shape.columns() - 1;
  for (Chunk chunk(block, Chunk::Length::kShort, workspace); chunk.advance();) {
    double* counts = sums;
    for (const double step : ScaleLayout::kSteps) {
      const double lowest = std::round(block.centre[response] / step) - ScaleLayout::kReach;
      for (std::size_t row = 0; row < chunk.rows().count; ++row) {
        const double level = *chunk.rows().at(row, response) / step - lowest + kOffStep;
        if (level >= 0 && level < ScaleLayout::kLevels &&
            level - std::floor(level) < 2 * kOffStep) {
          counts[static_cast<std::size_t>(level)] += chunk.weights()[row];
        }
      }
      counts += ScaleLayout::kLevels;
    }
  }
}

}  // namespace

const Pass kTiesPass = {[](const Query&, const Shape&) { return ListSizes{}; },
                        [](const Query&, const Shape&) { return TiesLayout::kSize; }, sum_ties,
                        support_of_rows};

const Pass kScalePass = {
    [](const Query&, const Shape&) { return ListSizes{}; },
    [](const Query&, const Shape&) { return ScaleLayout::kSteps.size() * ScaleLayout::kLevels; },
    sum_scale, support_of_rows};

}  // namespace wmlr
