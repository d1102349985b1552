#include "engine/passes/ties.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/passes/pass.hpp"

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
        sums[TiesLayout::kNegative + (raw < 0 ? 0 : 1)] += weight;
        if (raw == query.point_mass.value_or(0)) {
          sums[TiesLayout::kLeftOut] += weight;
          continue;
        }
        sums[TiesLayout::kCounted] += weight;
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
        const bool on_step =
            level >= 0 && level < ScaleLayout::kLevels && level - std::floor(level) < 2 * kOffStep;
        counts[on_step ? static_cast<std::size_t>(level) : ScaleLayout::kLevels] +=
            chunk.weights()[row];
      }
      counts += ScaleLayout::kCounts;
    }
  }
}

// The nearest of so many steps in each doubling.
double rounded_in_ratio(double value, double steps) {
  return value > 0 ? std::exp2(std::round(steps * std::log2(value)) / steps) : 0;
}

// The difference of two counts of multiples could be one person, so each count is all or nothing.
void blur_ties(std::span<const double> exact, bool /*hid*/, std::span<double> sums) {
  using At = TiesLayout;
  const double counted = exact[At::kCounted];
  const double shown = exact[At::kLeftOut] + counted - sums[At::kLeftOut];
  const auto rough_pairs = [&](std::size_t sketch) {
    return rounded_in_ratio(equal_pairs(exact, sketch), 4);
  };
  std::ranges::fill(sums.subspan(At::kCounted), 0);
  sums[At::kOwnPredictorPairs] = rough_pairs(At::kPredictors);
  sums[At::kOwnRowPairs] = rough_pairs(At::kRows);
  const double by_chance = equal_pairs(exact, At::kResponses) - equal_pairs(exact, At::kRows);
  sums[At::kOwnTieRate] = counted > 0 ? rounded_in_ratio(by_chance / counted, 4) : 0;
  for (std::size_t place = At::kMultiples; place < At::kSize; ++place) {
    sums[place] = exact[place] > At::kNearlyAll * counted ? shown : 0;
  }
}

// With the response's mean and variance, the other counts would tell where a hidden person lies.
// So the counts then keep only their total and their rough proportions.
void blur_scale(std::span<const double> /*exact*/, bool hid, std::span<double> sums) {
  for (; hid && !sums.empty(); sums = sums.subspan(ScaleLayout::kCounts)) {
    const std::span counts = sums.first(ScaleLayout::kCounts);
    const double total = std::reduce(counts.begin(), counts.end());
    std::ranges::transform(counts, counts.begin(), [](double n) { return rounded_in_ratio(n, 1); });
    const double rough = std::reduce(counts.begin(), counts.end());
    std::ranges::transform(counts, counts.begin(),
                           [&](double n) { return n > 0 ? n * total / rough : 0; });
  }
}

Disclosure disclosure_of_scale(const Query& /*query*/, const Shape& /*shape*/) {
  Disclosure disclosure{.blur = blur_scale};
  for (std::size_t step = 0; step < ScaleLayout::kSteps.size(); ++step) {
    disclosure.tallies.push_back({step * ScaleLayout::kCounts, ScaleLayout::kCounts});
  }
  return disclosure;
}

}  // namespace

double equal_pairs(std::span<const double> sums, std::size_t first) {
  const double* sketch = &sums[first];
  return std::inner_product(sketch, sketch + TiesLayout::kSigns, sketch, 0.0) / TiesLayout::kSigns;
}

const Pass kTiesPass = {[](const Query&, const Shape&) { return ListSizes{}; },
                        [](const Query&, const Shape&) { return TiesLayout::kSize; }, sum_ties,
                        [](const Query&, const Shape&) {
                          return Disclosure{
                              .weightings = {{Weighting::Kind::kMembership, {}, weigh_equally},
                                             {.weigh = weigh_as_declared}},
                              .tallies = {{TiesLayout::kLeftOut}, {TiesLayout::kNegative, 2}},
                              .blur = blur_ties};
                        }};

const Pass kScalePass = {
    [](const Query&, const Shape&) { return ListSizes{}; },
    [](const Query&, const Shape&) { return ScaleLayout::kSteps.size() * ScaleLayout::kCounts; },
    sum_scale, disclosure_of_scale};

}  // namespace wmlr
