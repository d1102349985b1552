#include "passes/pass.hpp"

#include <algorithm>
#include <cmath>

#include "wmlr/fit.hpp"

namespace wmlr {

const Pass& pass_of(const Query& query) {
  static constexpr std::array kByKind = {&kTotalsPass,      &kGramPass,    &kPartitionPass,
                                         &kMixturePass,     &kMixturePass, &kMixturePass,
                                         &kMixturePass,     &kOverlapPass, &kScoresPass,
                                         &kDiagnosticsPass, &kGamePass,    &kPairMomentsPass};
  static_assert(kByKind.size() == static_cast<std::size_t>(QueryKind::kLast) + 1);
  return *kByKind[static_cast<std::size_t>(query.kind)];
}

ListSizes mixture_lists(const Query& query, const Shape& shape) {
  const std::size_t classes = query.players() * query.k;
  return {query.players() * query.lines() * shape.width(), classes * shape.class_width(),
          classes * query.own_parameters()};
}

std::size_t reply_size(const Query& query, const Shape& shape) {
  return pass_of(query).reply_size(query, shape);
}

bool well_formed(const Query& query, const Shape& shape) {
  const auto finite = [](const std::vector<double>& values) {
    return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
  };
  const bool may_mirror =
      query.k == 2 && (query.kind == QueryKind::kGradient || query.kind == QueryKind::kCritic ||
                       query.kind == QueryKind::kGame);
  return query.k >= 1 && query.k <= kMaxComponents && (may_mirror || !query.mirrored) &&
         query.family_number < families().size() && query.fraction > 0 && query.fraction <= 1 &&
         pass_of(query).list_sizes(query, shape) ==
             ListSizes{query.forms.size(), query.class_forms.size(), query.scalars.size()} &&
         finite(query.forms) && finite(query.class_forms) && finite(query.scalars);
}

}  // namespace wmlr
