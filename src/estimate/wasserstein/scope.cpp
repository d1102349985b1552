#include "estimate/wasserstein/scope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "model/families/family.hpp"
#include "model/options/idle_options.hpp"
#include "wmlr/error.hpp"

namespace wmlr::wasserstein {
namespace {

void exclude(bool given, std::string_view what, std::string_view reason) {
  if (given) {
    throw InputError(
        fmt::format("[[--objective wasserstein]] excludes {}, because {}", what, reason));
  }
}

}  // namespace

FitOptions within_scope(const Specification& specification, FitOptions options) {
  if (options.objective != Objective::kWasserstein) {
    return options;
  }
  exclude(!family_of(specification).traits.has_sigma, "[[--family " + specification.family + "]]",
          "no map carries one law of counts onto another; it fits the normal and t families");
  exclude(specification.family != "normal" && specification.family != "t",
          "[[--family " + specification.family + "]]",
          "its critic is built for lines with added noise of the normal and t families");
  exclude(!specification.sigma_formula.empty() || !Measurement::of(specification).exact(),
          "[[--sigma-formula]], [[--rounded-to]] and limits",
          "its critic is built for exact responses with one noise level in a class");
  exclude(!specification.parameter_formulas.empty(), "[[--parameter-formula]]",
          "its critic is built for one law of noise in a class");
  exclude(specification.point_mass.has_value(), "[[--point-mass]]",
          "no map can spread the mass of one point");
  exclude(!specification.group.empty() || specification.group_scope == GroupScope::kWholeSite ||
              !specification.random.empty(),
          "[[--group]], [[--group-by-site]] and [[--random]]",
          "it moves each row's response alone, and cannot see that rows share a class");
  exclude(options.constraints.df.value_or(3) <= 2, "a [[--df]] of 2 or less",
          "such a law has no variance, and so is infinitely far from any data");
  exclude(options.constraints.symmetric || !specification.nested.empty() ||
              !specification.start_classes.empty(),
          "[[--symmetric]], [[--nested]] and [[--start-classes]]",
          "they give each component a role, and its starts merge classes that have none");
  exclude(options.k_max.value_or(options.k) != options.k, "a range for [[-k]]",
          "the distance falls with every further component; choose k by the likelihood");
  exclude(2 * options.k >= kMaxComponents,
          fmt::format("a [[-k]] above {}", (kMaxComponents - 1) / 2),
          "each round must hold both the model and a richer mixture");
  exclude(options.method == Method::kWmlrPaper, "[[--method wmlr-paper]]",
          "that has an objective of its own");
  exclude(asks_for_errors(options.covariance),
          fmt::format("[[--covariance {}]]", to_string(options.covariance)),
          "it gives no standard errors");
  options.covariance = Covariance::kNone;
  return options;
}

}  // namespace wmlr::wasserstein
