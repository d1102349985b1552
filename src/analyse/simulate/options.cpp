#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "base/require.hpp"
#include "model/families/family.hpp"
#include "model/options/idle_options.hpp"
#include "wmlr/error.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMaxSimulatedPredictors = 10'000;
constexpr std::size_t kMaxSimulatedCells = 2'000'000'000;
constexpr std::size_t kMaxSimulatedTrials = 1'000'000'000;

// Squares and ratios of numbers in this range stay finite.
void require_scales(std::string_view option, const std::vector<double>& values) {
  require_value(std::ranges::all_of(values, [](double x) { return x >= 1e-50 && x <= 1e50; }),
                option, fmt::format("{}", fmt::join(values, ",")), "numbers from 1e-50 to 1e50");
}

bool all_equal(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [&](double v) { return v == values[0]; });
}

void validate_family(const SimulateOptions& options) {
  const Family& family = family_named(options.family);
  const bool normal = &family == &normal_family();
  require_value(
      std::ranges::none_of(family.traits.shapes, &ShapeParameter::shared) && !family.is_ordinal(),
      "[[--family]]", options.family, "one with no shape but df or theta");
  require_range("[[--df]]", options.df, 1, 1e6);
  require_range("[[--theta]]", options.theta, 1e-4, 1e6);
  require_range("[[--trials]]", options.trials, 1, kMaxSimulatedTrials);
  require_value(options.trials == 1 || family.has_trials(), "[[--trials]]", options.trials,
                "1 unless the family is binomial");
  require_value(normal || options.noise == NoiseLaw::kNormal, "[[--family]]", options.family,
                "normal for heavy-tailed noise or outliers");
  require_value(options.point_mass_weight > 0 && options.point_mass_weight < 1,
                "[[--point-mass-weight]]", options.point_mass_weight, "between 0 and 1");
  if (const std::optional<double> point = options.point_mass) {
    require_value(
        std::isfinite(*point) && family.fault(*point, static_cast<double>(options.trials)).empty(),
        "[[--point-mass]]", *point, "a value that the response can take");
  }
  if (!options.random.empty()) {
    const std::size_t most = std::min(GroupEffects::kMost, options.d + 1);
    require_value(options.random.size() <= most, "the number of random effects",
                  options.random.size(), fmt::format("at most {}", most));
    require_scales("[[--random]]", options.random);
    require_value(normal, "[[--family]]", options.family, "normal for random effects");
    require_value(options.group_size > 1, "[[--group-size]]", options.group_size,
                  "above 1 for random effects");
  }
  if (options.symmetric &&
      (!normal || options.offset || options.point_mass || !options.random.empty())) {
    throw InputError(
        "a symmetric pair has the normal family, and no offset, point mass or random effects");
  }
}

}  // namespace

void SimulateOptions::validate() const {
  require_range("[[-d]]", d, 1, kMaxSimulatedPredictors);
  require_range("[[-n]]", n, 1, kMaxSimulatedCells / (d + 1));
  require_range("[[-k]]", k, 1, kMaxComponents);
  require_value(weights.empty() || weights.size() == k, "the number of weights", weights.size(),
                fmt::format("k, which is {}", k));
  require_value(sigmas.size() == 1 || sigmas.size() == k, "the number of sigmas", sigmas.size(),
                fmt::format("1 or k, which is {}", k));
  require_scales("[[--weights]]", weights);
  require_scales("[[--sigma]]", sigmas);
  require_range("[[--norm]]", norm, 0, 1e50);
  require_range("[[--class-shift]]", class_shift, 0, 100);
  require_range("[[--outlier-share]]", outlier_share, 0, 1);
  require_range("[[--group-size]]", group_size, 1, n);
  validate_family(*this);
  refuse_idle_options(*this);
  if (symmetric) {
    require_value(k == 2, "[[-k]]", k, "2 for a symmetric pair");
    if (!all_equal(weights) || !all_equal(sigmas)) {
      throw InputError("a symmetric pair has equal weights and one sigma");
    }
  } else if (k > 1 && d == 1 && !intercept) {
    throw InputError(
        "one slope of a fixed norm can differ only in its sign: raise d, add an intercept or ask "
        "for a symmetric pair");
  }
}

}  // namespace wmlr
