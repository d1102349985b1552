#include "model/formula/ordered_levels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/cells.hpp"
#include "model/families/family.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

void check_ordered_levels(const Specification& specification) {
  const std::vector<std::string>& levels = specification.levels;
  if (levels.empty()) {
    return;
  }
  if (!family_named(specification.family).is_ordinal()) {
    throw InputError(
        "[[--levels]] needs [[--family ordinal-probit]] or [[--family ordinal-logit]]");
  }
  if (levels.size() < 2 || levels.size() > kMostOrderedLevels ||
      std::set(levels.begin(), levels.end()).size() < levels.size() ||
      !std::ranges::all_of(levels, is_label)) {
    throw InputError(fmt::format(
        "[[--levels]] must name 2 to {} different levels, from the lowest up", kMostOrderedLevels));
  }
}

std::vector<std::string> ordered_levels(const std::string& response, std::vector<std::string> seen,
                                        bool declared) {
  if (seen.size() < 2) {
    throw InputError(fmt::format(
        "the response {} has one level in the complete rows, so no threshold can be identified",
        quote(response)));
  }
  if (seen.size() > kMostOrderedLevels) {
    throw InputError(fmt::format(
        "the response {} has {} levels, and an ordinal family takes at most {}; merge some, or "
        "treat it as a score with [[--rounded-to]], [[--lower-limit]] and [[--upper-limit]]",
        quote(response), seen.size(), kMostOrderedLevels));
  }
  if (declared) {
    return seen;
  }
  const auto number = [](const std::string& label) { return parse_number(label, '.'); };
  if (!std::ranges::all_of(seen, [&](const auto& label) { return number(label).has_value(); })) {
    std::ranges::transform(seen, seen.begin(), quote);
    throw InputError(
        fmt::format("the response {} is text, so list its levels from the lowest up in "
                    "[[--levels]]; they are {}",
                    quote(response), fmt::join(seen, ", ")));
  }
  std::ranges::sort(seen, {}, number);
  return seen;
}

Specification with_agreed_levels(Specification specification, const Schema& schema) {
  for (Specification& other : specification.other_responses) {
    other = with_agreed_levels(std::move(other), schema);
  }
  if (!specification.levels.empty() || !family_named(specification.family).is_ordinal()) {
    return specification;
  }
  const std::string response = make_plan(specification, schema.dot_columns)->variables[0].name;
  const auto factor = std::ranges::find(schema.factors, response, &Factor::variable);
  if (factor == schema.factors.end()) {
    throw InputError("the schema has no levels for " + quote(response));
  }
  specification.levels = factor->levels;
  check_ordered_levels(specification);
  return specification;
}

}  // namespace wmlr
