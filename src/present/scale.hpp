// From values to positions along an axis, and the ticks that label it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace wmlr::report {

enum class Spacing : std::uint8_t {
  kLinear,
  kFromZero,  // Linear, for values that are never negative.
  kWhole,     // Linear, with ticks at whole numbers only.
  kLog,
  kDates,  // Linear, in days since 1970.
};

struct Axis {
  std::string label;
  Spacing spacing = Spacing::kLinear;
  std::vector<std::string> categories = {};  // If any, they name the values 0, 1, 2, ...
};

struct Tick {
  double fraction = 0;
  std::string label;
};

class Scale {
 public:
  // Covers, with a margin, each of the values that the axis can place.
  Scale(Axis axis, const std::vector<double>& values);

  // 0 at the axis's start and 1 at its end; not finite for a value that it cannot place.
  double fraction(double value) const { return (warp(value) - lower_) / (upper_ - lower_); }

  // At round values, at least 1/`most` of the axis apart.
  std::vector<Tick> ticks(std::size_t most) const;

 private:
  double warp(double value) const;

  Axis axis_;
  double lower_ = 0;  // The ends, warped.
  double upper_ = 1;
};

}  // namespace wmlr::report
