// How often values repeat, from sums over all rows.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace wmlr {

// kTies holds three sketches. Each sum of a sketch adds the rows' weights with signs from a hash of
// their values, so that equal rows add alike at any site. The mean square of these sums estimates
// Σ (the whole weight of a value)² over the distinct values (Alon, Matias and Szegedy 1999).
// Rows whose response is the query's point mass, or else 0, are left out.
struct TiesLayout {
  static constexpr std::size_t kSigns = 64;

  static constexpr std::size_t kLeftOut = 0;  // The weight of those rows.
  static constexpr std::size_t kNegative =
      1;  // The weight of the negative responses, and then of the others.
  static constexpr std::size_t kCounted = 3;  // The weight of the rows that are not left out.

  // A guess at a row can be tested against a sketch, so another organisation's site sends zeros in
  // their place. It sends rough counts of its own equal pairs here: of predictors and of whole
  // rows. Then comes the chance that two of its responses are equal, times its counted weight.
  static constexpr std::size_t kOwnPredictorPairs = 4;
  static constexpr std::size_t kOwnRowPairs = 5;
  static constexpr std::size_t kOwnTieRate = 6;

  static constexpr std::size_t kPredictors = 7;
  static constexpr std::size_t kRows = kPredictors + kSigns;
  static constexpr std::size_t kResponses = kRows + kSigns;

  // Then the weight of the responses that are multiples of each step: 1, 2, 2.5 and 5 times a power
  // of ten, from the finest up.
  static constexpr std::size_t kMultiples = kResponses + kSigns;
  static constexpr std::size_t kSteps = 44;
  static constexpr std::size_t kSize = kMultiples + kSteps;
  static constexpr double kNearlyAll = 0.95;  // A few typos do not undo a grid.

  static constexpr double step(std::size_t number) {
    double step = std::array{1e-4, 2e-4, 2.5e-4, 5e-4}[number % 4];
    for (; number >= 4; number -= 4) {
      step *= 10;
    }
    return step;
  }
};

// kScale holds, for each step that a rating scale may have, the weight of the responses at each of
// its multiples around the response's centre, and then the weight of the other responses.
struct ScaleLayout {
  static constexpr std::array kSteps = {25.0, 20.0,    10.0, 5.0, 2.0, 1.0,
                                        0.5,  1.0 / 3, 0.25, 0.2, 0.1};
  static constexpr std::size_t kReach = 16;  // Multiples on each side.
  static constexpr std::size_t kLevels = 2 * kReach + 1;
  static constexpr std::size_t kCounts = kLevels + 1;
};

// The estimate of Σ (the whole weight of a value)² from the sketch that starts at `first`.
double equal_pairs(std::span<const double> sums, std::size_t first);

}  // namespace wmlr
