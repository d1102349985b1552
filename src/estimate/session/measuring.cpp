#include "estimate/session/measuring.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A response whose standard deviation is under so many steps has about as few levels as a rating.
constexpr double kStepsInShortSpread = 2;

bool is_declared(const Specification& specification) {
  return specification.rounded_to || specification.lower_limit || specification.upper_limit;
}

bool may_become_intervals(const Specification& specification, const FitOptions& options) {
  return family_named(specification.family).interval_kernel() != nullptr &&
         specification.serial.empty() && !specification.point_mass && !options.start &&
         options.objective == Objective::kLikelihood && options.method != Method::kWmlrPaper;
}

}  // namespace

bool needs_levels(const Specification& specification, const FitOptions& options) {
  return !family_named(specification.family).is_discrete() &&
         !has_survival_response(specification.formula) && !options.constraints.symmetric &&
         options.k_max.value_or(options.k) > 1 && !specification.rounded_to;
}

void inherit_measurement(const FitOptions& options, Specification& specification) {
  if (options.start && !is_declared(specification)) {
    const Specification& earlier = options.start->specification;
    specification.rounded_to = earlier.rounded_to;
    specification.lower_limit = earlier.lower_limit;
    specification.upper_limit = earlier.upper_limit;
  }
}

std::vector<NamedOption> settle_measurement(const ResponseLevels& levels, const FitOptions& options,
                                            double spread, Totals& totals,
                                            Specification& specification) {
  // Limits that the user gave already allow for the heaps of a long scale.
  const bool chooses = options.criterion == Criterion::kScore && options.k_max > options.k &&
                       options.shape != Shape::kPlain && !is_declared(specification);
  const auto takes = [&](bool is_short, bool is_scale) {
    return may_become_intervals(specification, options) && (is_short || (is_scale && chooses));
  };
  // Sites with very few rows each cannot see a scale, but their round steps show it.
  const bool seems_short =
      totals.smallest_remote_site > 0 && spread < kStepsInShortSpread * totals.values.step;
  // A choice of shape would give the pooled rows a family that has only those levels.
  const bool needs_its_levels =
      levels.few_at_a_site && options.shape == Shape::kAuto && !is_declared(specification);
  if (takes(levels.short_scale_at_a_site || seems_short, levels.scale_at_a_site) ||
      levels.odd_step_at_a_site || needs_its_levels) {
    throw InputError(
        "the response has few levels in most rows, as a rating has, and sites do not send them. "
        "Name its "
        "[[--family]] if it is a count or an item of 0 and 1. For a rating, say how it was "
        "measured, as in [[--rounded-to 1]] [[--lower-limit 1]] [[--upper-limit 5]] for a scale "
        "from 1 to 5, or give [[--rounded-to 0]] to take it as exact");
  }
  if (levels.has_odd_step) {
    totals.values.step = std::max(totals.values.step, levels.step);
  }
  totals.values.has_few_levels = levels.scale || levels.is_few;
  if (totals.values.has_few_levels && levels.values.size() <= kMostOrderedLevels) {
    totals.values.levels = levels.values;
    totals.values.strays = levels.strays;
  }
  std::vector<NamedOption> declared;
  const auto declare = [&](const char* name, double value, std::optional<double>& member) {
    if (std::isfinite(value) && !member) {
      member = value;
      declared.push_back({name, fmt::format("{}", value)});
    }
  };
  if (levels.scale && takes(levels.is_short, true)) {
    declare("rounded_to", levels.scale->step, specification.rounded_to);
    declare("lower_limit", levels.scale->lower, specification.lower_limit);
    declare("upper_limit", levels.scale->upper, specification.upper_limit);
  }
  return declared;
}

}  // namespace wmlr
