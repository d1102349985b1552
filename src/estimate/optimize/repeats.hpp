// What repeated values mean for a fit: how finely the response is measured, and how much weight is
// only copies of one row. A mixture's likelihood takes both for evidence of a narrow class.
#pragma once

#include <optional>
#include <span>

namespace wmlr {

// From kTies. A "pairs" is Σ (the whole weight of a value)² over the distinct values.
struct Ties {
  double weight = 0;      // Of the rows that were counted.
  double zeros = 0;       // The share that were not.
  bool negative = false;  // Whether any response is.
  double predictor_pairs = 0;
  double row_pairs = 0;
  double response_pairs = 0;
  double decimal_step = 0;  // The coarsest of which nearly all responses are multiples, or 0.

  Ties() = default;
  Ties(std::span<const double> sums, double whole_weight);

  // The chance that two rows have the same response.
  double rate() const { return weight > 0 ? response_pairs / (weight * weight) : 1; }

  // Whether the response has as few values as a rating scale.
  static constexpr double kRateOfFewLevels = 0.05;
  bool few_levels() const { return rate() > kRateOfFewLevels; }
};

struct RatingScale {
  double step = 0;
  double lowest = 0;
  double highest = 0;
  bool has_strays = false;  // Responses off its steps, or over a step past an end.
};

// From kScale. Empty if the response is on no scale.
std::optional<RatingScale> rating_scale(std::span<const double> sums, double centre,
                                        double whole_weight);

struct Grain {
  double step = 0;    // Between neighbouring values of the response; 0 if it is continuous.
  double copies = 1;  // The weight of a typical row and its copies.
};

// `row_weight` is that of a row without copies. `spread` is the response's standard deviation, and
// `noise` is its residual's.
Grain grain_of(const Ties& ties, double row_weight, double spread, double noise);

}  // namespace wmlr
