#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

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

template <typename Value>
void require_simulation(bool holds, std::string_view field, const Value& value,
                        std::string_view constraint) {
  if (!holds) {
    throw InputError(fmt::format("{} is {}, but it must be {}", field, value, constraint));
  }
}

// Squares and ratios of such numbers stay finite.
bool is_sound_scale(double value) { return value >= 1e-50 && value <= 1e50; }

void require_scales(std::string_view field, const std::vector<double>& values) {
  require_simulation(std::all_of(values.begin(), values.end(), is_sound_scale), field,
                     fmt::format("{}", fmt::join(values, ",")), "numbers from 1e-50 to 1e50");
}

bool all_equal(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [&](double v) { return v == values[0]; });
}

void validate_family(const SimulateOptions& options) {
  const Family& family = family_named(options.family);
  const bool normal = &family == &normal_family();
  require_simulation(options.df >= 1 && options.df <= 1e6, "df", options.df, "from 1 to 1e6");
  require_simulation(options.theta >= 1e-4 && options.theta <= 1e6, "theta", options.theta,
                     "from 1e-4 to 1e6");
  require_simulation(options.trials >= 1 && options.trials <= kMaxSimulatedTrials, "trials",
                     options.trials, fmt::format("from 1 to {}", kMaxSimulatedTrials));
  require_simulation(options.trials == 1 || family.has_trials(), "trials", options.trials,
                     "1 unless the family is binomial");
  require_simulation(normal || options.noise == NoiseLaw::kNormal, "family", options.family,
                     "normal for heavy-tailed noise or outliers");
  require_simulation(options.point_mass_weight > 0 && options.point_mass_weight < 1,
                     "point_mass_weight", options.point_mass_weight, "between 0 and 1");
  if (const std::optional<double> point = options.point_mass) {
    require_simulation(
        std::isfinite(*point) && family.fault(*point, static_cast<double>(options.trials)).empty(),
        "point_mass", *point, "a value that the response can take");
  }
  if (!options.random.empty()) {
    const std::size_t most = std::min(GroupEffects::kMost, options.d + 1);
    require_simulation(options.random.size() <= most, "the number of random effects",
                       options.random.size(), fmt::format("at most {}", most));
    require_scales("random", options.random);
    require_simulation(normal, "family", options.family, "normal for random effects");
    require_simulation(options.group_size > 1, "group_size", options.group_size,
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
  require_simulation(d >= 1 && d <= kMaxSimulatedPredictors, "d", d,
                     fmt::format("from 1 to {}", kMaxSimulatedPredictors));
  require_simulation(n >= 1 && n <= kMaxSimulatedCells / (d + 1), "n", n,
                     fmt::format("from 1 to {} when d is {}", kMaxSimulatedCells / (d + 1), d));
  require_simulation(k >= 1 && k <= kMaxComponents, "k", k,
                     fmt::format("from 1 to {}", kMaxComponents));
  require_simulation(weights.empty() || weights.size() == k, "the number of weights",
                     weights.size(), fmt::format("k, which is {}", k));
  require_simulation(sigmas.size() == 1 || sigmas.size() == k, "the number of sigmas",
                     sigmas.size(), fmt::format("1 or k, which is {}", k));
  require_scales("weights", weights);
  require_scales("sigma", sigmas);
  require_simulation(norm >= 0 && norm <= 1e50, "norm", norm, "from 0 to 1e50");
  require_simulation(class_shift >= 0 && class_shift <= 100, "class_shift", class_shift,
                     "from 0 to 100");
  require_simulation(outlier_share >= 0 && outlier_share <= 1, "outlier_share", outlier_share,
                     "from 0 to 1");
  require_simulation(group_size >= 1 && group_size <= n, "group_size", group_size,
                     fmt::format("from 1 to n, which is {}", n));
  validate_family(*this);
  refuse_idle_options(*this);
  if (symmetric) {
    require_simulation(k == 2, "k", k, "2 for a symmetric pair");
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
