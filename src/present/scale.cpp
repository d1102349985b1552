#include "present/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

#include "analyse/questions/date_text.hpp"

namespace wmlr::report {
namespace {

// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * power >= least) return multiple * power;
  }
  return 10 * power;
}

std::vector<double> multiples_between(double step, double lower, double upper) {
  const double first = std::ceil(lower / step);
  std::vector<double> values;
  for (int i = 0; (first + i) * step <= upper; ++i) values.push_back((first + i) * step);
  return values;
}

// Large values get an exponent if three digits state every one of them. Otherwise 14 digits tell
// timestamps apart and hide the rounding in 3 × 0.1.
std::vector<Tick> labelled_ticks(const Scale& scale, const std::vector<double>& values) {
  const bool brief = std::ranges::any_of(values, [](double v) { return std::abs(v) >= 1e6; }) &&
                     std::ranges::all_of(values, [](double v) {
                       return fmt::format("{:.13e}", v).find("00000000000e") != std::string::npos;
                     });
  std::vector<Tick> ticks(values.size());
  std::ranges::transform(values, ticks.begin(), [&](double value) {
    return Tick{scale.fraction(value), fmt::format("{:.{}g}", value, brief ? 3 : 14)};
  });
  return ticks;
}

// The arguments are logarithms, and the results are not.
std::vector<double> log_ticks(double lower, double upper, double least_gap) {
  std::vector<double> values;
  if (upper - lower < 1) {
    // Even steps crowd toward the top, so that is where the gap is measured.
    const double top = std::pow(10, upper);
    return multiples_between(round_step(top - std::pow(10, upper - least_gap)), std::pow(10, lower),
                             top);
  }
  const double decades = std::max(1.0, round_step(least_gap));
  for (const double exponent : multiples_between(decades, std::floor(lower), upper)) {
    for (const double multiple : {1, 2, 5}) {
      if (multiple > 1 && least_gap > std::log10(2)) break;
      const double warped = exponent + std::log10(multiple);
      if (warped >= lower && warped <= upper) values.push_back(multiple * std::pow(10, exponent));
    }
  }
  return values;
}

// At whole days, or at the starts of months or years.
std::vector<Tick> date_ticks(const Scale& scale, double lower, double upper, double least_gap) {
  constexpr double kMonth = 365.2425 / 12;
  std::vector<Tick> ticks;
  if (least_gap < 20) {
    for (const double day : multiples_between(round_step(std::max(least_gap, 1.0)), lower, upper)) {
      ticks.push_back({scale.fraction(day), date_text(day)});
    }
    return ticks;
  }
  double step = 12 * round_step(std::max(least_gap / kMonth / 12, 1.0));
  for (const double months : {6, 3, 2, 1}) step = months * kMonth >= least_gap ? months : step;
  for (const double month :
       multiples_between(step, lower / kMonth + 12 * 1970 - 1, upper / kMonth + 12 * 1970 + 1)) {
    const auto count = static_cast<int>(month);
    const std::chrono::sys_days first = std::chrono::year(count / 12) / (count % 12 + 1) / 1;
    if (const auto day = static_cast<double>(first.time_since_epoch().count());
        day >= lower && day <= upper) {
      ticks.push_back({scale.fraction(day), date_text(day).substr(0, step < 12 ? 7 : 4)});
    }
  }
  return ticks;
}

}  // namespace

Scale::Scale(Axis axis, const std::vector<double>& values) : axis_(std::move(axis)) {
  if (!axis_.categories.empty()) {
    lower_ = -0.5;
    upper_ = static_cast<double>(axis_.categories.size()) - 0.5;
    return;
  }
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  for (const double value : values) {
    const double warped = warp(value);
    if (!std::isfinite(warped)) continue;
    least = std::min(least, warped);
    most = std::max(most, warped);
  }
  if (!std::isfinite(most - least) || least > most) return;

  const double size = std::max(std::abs(least), std::abs(most));
  double margin = 0.04 * (most - (axis_.spacing == Spacing::kFromZero ? 0 : least));
  if (margin <= 1e-12 * size || size < 1e-290) margin = size < 1e-290 ? 1 : 0.1 * size;
  lower_ = axis_.spacing == Spacing::kFromZero ? 0 : least - margin;
  upper_ = most + margin;
}

double Scale::warp(double value) const {
  return axis_.spacing == Spacing::kLog ? std::log10(value) : value;
}

std::vector<Tick> Scale::ticks(std::size_t most) const {
  const double gap = (upper_ - lower_) / static_cast<double>(most);
  std::vector<Tick> result;
  if (!std::isfinite(gap)) return result;
  if (!axis_.categories.empty()) {
    for (const double value : multiples_between(std::ceil(gap), 0, upper_)) {
      result.push_back({fraction(value), axis_.categories[static_cast<std::size_t>(value)]});
    }
    return result;
  }
  if (axis_.spacing == Spacing::kDates && is_in_calendar(lower_) && is_in_calendar(upper_)) {
    return date_ticks(*this, lower_, upper_, gap);
  }
  const double step = round_step(axis_.spacing == Spacing::kWhole ? std::max(gap, 1.0) : gap);
  return labelled_ticks(*this, axis_.spacing == Spacing::kLog
                                   ? log_ticks(lower_, std::min(upper_, 308.0), gap)
                                   : multiples_between(step, lower_, upper_));
}

}  // namespace wmlr::report
