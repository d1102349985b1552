// Wald's intervals and tests, by Student's t where an error has degrees of freedom.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "model/families/family.hpp"
#include "model/families/special.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// The half-width of a central interval, in standard errors: 1.96 for 0.95, without degrees.
inline double wald_reach(double level, std::optional<double> degrees = {}) {
  return (degrees ? t_family() : normal_family())
      .quantile(Tail::kUpper, (1 - level) / 2, {.shapes = {degrees.value_or(0)}});
}

inline ErrorInterval wald_interval(double estimate, double std_error, double level,
                                   std::optional<double> degrees = {}) {
  const double half_width = wald_reach(level, degrees) * std_error;
  return {std_error, estimate - half_width, estimate + half_width, degrees};
}

// Two-sided, against the value 0. NaN without an error.
inline double wald_p_value(double estimate, double std_error, std::optional<double> degrees = {}) {
  const Family& law = degrees ? t_family() : normal_family();
  return std_error > 0 ? 2 * law.probability(Tail::kUpper, std::abs(estimate / std_error),
                                             {.shapes = {degrees.value_or(0)}})
                       : NAN;
}

struct ChiSquare {
  double statistic = 0;
  std::size_t df = 0;

  // Where the errors have ν degrees of freedom, the statistic over its df is F(df, ν).
  double p_value(std::optional<double> degrees = {}) const {
    if (df == 0 || std::isnan(statistic)) {
      return df == 0 ? 1 : NAN;
    }
    const double half = static_cast<double>(df) / 2;
    if (!degrees) {
      return incomplete_gamma(Tail::kUpper, half, statistic / 2);
    }
    const double sum = *degrees + statistic;
    return incomplete_beta(Tail::kLower, *degrees / 2, half, *degrees / sum, statistic / sum);
  }
};

// The degrees of freedom of a sum of estimates: the harmonic mean of theirs, weighted by the
// variance that each adds. It is exact if they share one estimate of the noise, and otherwise it is
// under Satterthwaite's.
class DegreesOfSum {
 public:
  void add(double variance, double degrees) {
    if (variance > 0) {
      variance_ += variance;
      per_degree_ += variance / degrees;
    }
  }

  // Empty where the t law is as good as normal.
  std::optional<double> value() const {
    constexpr double kMost = 1e6;
    return variance_ < kMost * per_degree_ ? std::optional(variance_ / per_degree_) : std::nullopt;
  }

 private:
  double variance_ = 0;
  double per_degree_ = 0;
};

}  // namespace wmlr
