// How a continuous response was recorded: exactly, or rounded, or only as beyond a limit.
#pragma once

#include <cmath>

#include "wmlr/data.hpp"

namespace wmlr {

// Such as the values that could have been recorded as one response.
struct Interval {
  double low = 0;
  double high = 0;

  bool is_point() const { return low == high; }
  double width() const { return high - low; }
  double share_at(double value) const { return (value - low) / width(); }
  double at_share(double share) const { return low + share * width(); }
  bool operator==(const Interval&) const = default;
};

inline constexpr Interval kScaleOfShares{0, 1};

inline Interval scale_of(const Specification& specification) {
  return {specification.scale_min.value_or(0), specification.scale_max.value_or(1)};
}

struct Measurement {
  double step = 0;  // Between the values that can be recorded, or 0 if there is no rounding.
  double lower = -HUGE_VAL;
  double upper = HUGE_VAL;

  static Measurement of(const Specification& specification) {
    return {specification.rounded_to.value_or(0), specification.lower_limit.value_or(-HUGE_VAL),
            specification.upper_limit.value_or(HUGE_VAL)};
  }

  bool exact() const { return step == 0 && std::isinf(lower) && std::isinf(upper); }

  // The largest response that is at the lower limit, and the least that is at the upper one. The
  // margin is for a level such as 1/3, which is written to a few digits.
  double at_lower() const { return lower + step / 4; }
  double at_upper() const { return upper - step / 4; }

  Interval interval_of(double y) const {
    if (y <= at_lower()) {
      return {-HUGE_VAL, lower + step / 2};
    }
    return y >= at_upper() ? Interval{upper - step / 2, HUGE_VAL}
                           : Interval{y - step / 2, y + step / 2};
  }

  // A response at or beyond a limit becomes that limit. A file in single precision holds a limit
  // such as 0.1 only nearly.
  double within_limits(double y) const {
    if (y <= lower || y == static_cast<float>(lower)) {
      return lower;
    }
    return y >= upper || y == static_cast<float>(upper) ? upper : y;
  }

  // The response that this value would be recorded as. The steps count from a limit, or else 0.
  double recorded(double value) const {
    const double origin = std::isfinite(lower) ? lower : std::isfinite(upper) ? upper : 0;
    return within_limits(step > 0 ? origin + step * std::round((value - origin) / step) : value);
  }
};

}  // namespace wmlr
