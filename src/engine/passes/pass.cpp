#include "engine/passes/pass.hpp"

#include <algorithm>
#include <cmath>

#include "engine/passes/heaps.hpp"
#include "engine/passes/joint.hpp"
#include "engine/passes/learning.hpp"
#include "engine/passes/links.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {
namespace {

bool reads_what_there_is(const Query& query, const Dimensions& dimensions) {
  const auto outcomes =
      static_cast<std::size_t>(std::max(query.family().traits.first_outcome,
                                        query.point_mass ? Outcome::kResponse : Outcome::kWorking));
  const auto takes_formula = [&query](std::size_t own) {
    return query.family().takes_formula(own);
  };
  return query.family().is_ordinal() != query.family().traits.variant.levels.empty() &&
         outcomes + (query.labelled ? 1 : 0) <= dimensions.extras &&
         query.effects <= GroupEffects::kMost &&
         (query.effect_unit == 0 || (query.effect_unit > 0 && query.effects > 0)) &&
         (!query.family().traits.variant.serial || dimensions.effects > 0) &&
         (query.measurement.exact() ||
          (query.family().traits.has_sigma && !query.family().traits.variant.serial)) &&
         query.slopes.size() <= dimensions.parameter_terms &&
         std::ranges::all_of(query.slopes, takes_formula) && query.measurement.step >= 0 &&
         query.measurement.lower < query.measurement.upper &&
         (!query.mirrored || query.is_plain_normal());
}

}  // namespace

const Pass& pass_of(const Query& query) {
  static constexpr std::array kByKind = {
      &kTotalsPass,      &kGramPass,        &kValuesPass,      &kLevelsPass,     &kMixturePass,
      &kMixturePass,     &kMixturePass,     &kInformationPass, &kSandwichPass,   &kSandwichPass,
      &kDiagnosticsPass, &kDiagnosticsPass, &kTransportPass,   &kDualPass,       &kGamePass,
      &kPairMomentsPass, &kMisfitPass,      &kSlicesPass,      &kPolynomialPass, &kRanksPass,
      &kAssignmentsPass, &kBendPass,        &kHeapsPass,       &kEndsPass,       &kLinksPass,
      &kSandwichPass,    &kSquaresPass};
  static_assert(kByKind.size() == static_cast<std::size_t>(QueryKind::kLast) + 1);
  return query.parts.empty() || query.kind == QueryKind::kLinks
             ? *kByKind[static_cast<std::size_t>(query.kind)]
             : kJointPass;
}

ListSizes mixture_lists(const Query& query, const Dimensions& dimensions) {
  const std::size_t classes = query.players() * query.k;
  return {query.players() * query.lines() * dimensions.width(), classes * dimensions.class_width(),
          classes * query.own_parameters(), family_settings(query, dimensions)};
}

std::size_t reply_size(const Query& query, const Dimensions& dimensions) {
  return pass_of(query).reply_size(query, dimensions);
}

bool well_formed(const Query& query, const Dimensions& dimensions) {
  if (!query.parts.empty() || query.kind == QueryKind::kLinks) {
    return well_formed_parts(query, dimensions);
  }
  const auto finite = [](const std::vector<double>& values) {
    return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
  };
  const bool may_mirror =
      query.k == 2 && (query.kind == QueryKind::kGradient || query.kind == QueryKind::kCritic ||
                       query.kind == QueryKind::kGame);
  return query.k >= 1 && query.k <= kMaxComponents && (may_mirror || !query.mirrored) &&
         reads_what_there_is(query, dimensions) && query.fraction > 0 && query.fraction <= 1 &&
         pass_of(query).list_sizes(query, dimensions) ==
             ListSizes{query.indices.size(), query.log_priors.size(), query.parameters.size(),
                       query.settings.size()} &&
         finite(query.indices) && finite(query.log_priors) && finite(query.parameters) &&
         finite(query.settings);
}

}  // namespace wmlr
