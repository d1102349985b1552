// What kind of numbers the response and the weights are, from exact counts over all the rows.
#pragma once

#include <array>
#include <cstddef>

namespace wmlr {

// The reply to kValues. But for the two counts of weights, each number is a sum of row weights.
struct ValuesLayout {
  static constexpr std::size_t kAtPoint = 0;   // The response is the query's point mass, or else 0.
  static constexpr std::size_t kNegative = 1;  // Then come the responses that are not.
  static constexpr std::size_t kOffPoint = 3;
  static constexpr std::size_t kSquaredWeights = 4;

  // How many rows have a weight that is not whole, and how many groups do.
  static constexpr std::size_t kFractionalRows = 5;
  static constexpr std::size_t kFractionalGroups = 6;

  // The responses off the point that are multiples of each step: 1, 2, 2.5 and 5 times a power of
  // ten, from the finest up.
  static constexpr std::size_t kMultiples = 7;
  static constexpr std::size_t kSteps = 44;
  static constexpr std::size_t kSize = kMultiples + kSteps;

  static constexpr double step(std::size_t number) {
    double step = std::array{1e-4, 2e-4, 2.5e-4, 5e-4}[number % 4];
    for (; number >= 4; number -= 4) {
      step *= 10;
    }
    return step;
  }
};

// A grid must hold this share of the responses, so that a few typos do not undo it.
inline constexpr double kNearlyAll = 0.95;

// Whether a value other than 0 is a multiple of the step, to the precision of a float.
bool is_multiple(double value, double step);

}  // namespace wmlr
