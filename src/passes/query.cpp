#include "passes/query.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "passes/published.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {
namespace {

// The lengths of forms, class_forms and scalars.
std::array<std::size_t, 3> list_sizes(const Query& query, const Shape& shape) {
  switch (query.kind) {
    case QueryKind::kTotals:
      return {0, 0, 0};
    case QueryKind::kGram:
      return {shape.width(), 0, 0};
    case QueryKind::kPartition:
      return {query.k * shape.width(), 0, 3};
    case QueryKind::kGame:
    case QueryKind::kPairMoments:
      return published::list_sizes(query, shape);
    default:
      return {query.players() * query.lines() * shape.width(),
              query.players() * query.k * shape.class_width(), query.players() * query.k};
  }
}

bool all_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
}

}  // namespace

MixtureLayout::MixtureLayout(const Query& query, const Shape& shape) : size(1) {
  const auto next = [this](std::size_t count) { return std::exchange(size, size + count); };
  const std::size_t critic = query.kind == QueryKind::kCritic ? 1 : 0;
  const std::size_t second = query.kind == QueryKind::kStatistics ? 1 : 0;
  // NOLINTBEGIN(*-prefer-member-initializer): each start follows from the one before
  mass = next(query.k);
  squares = next(query.k);
  moments = next(query.lines() * shape.term_width());
  pull = next(critic * query.lines() * shape.term_width());
  spread = next(critic * query.k);
  class_moments = next(query.k * shape.class_width());
  prior_moments = next(query.k * shape.class_width());
  class_pull = next(critic * query.k * shape.class_width());
  grams = next(second * query.k * triangle(shape.term_width()));
  prior_grams =
      next(shape.covariates > 0 ? second * pair_count(query.k) * triangle(shape.class_width()) : 0);
  // NOLINTEND(*-prefer-member-initializer)
}

std::size_t reply_size(const Query& query, const Shape& shape) {
  switch (query.kind) {
    case QueryKind::kTotals:
      return shape.width() + 1;
    case QueryKind::kGram:
      return triangle(shape.width());
    case QueryKind::kPartition:
      return query.k * (1 + triangle(shape.width()));
    case QueryKind::kOverlap:
      return pair_count(query.k) * triangle(2 * shape.score_width());
    case QueryKind::kScores:
      return triangle(query.k * shape.score_width());
    case QueryKind::kDiagnostics:
      return DiagnosticsLayout::kResiduals + query.k * DiagnosticsLayout::kResidualBins;
    case QueryKind::kGame:
    case QueryKind::kPairMoments:
      return published::reply_length(query, shape);
    default:
      return MixtureLayout(query, shape).size;
  }
}

bool well_formed(const Query& query, const Shape& shape) {
  const bool may_mirror =
      query.k == 2 && (query.kind == QueryKind::kGradient || query.kind == QueryKind::kCritic ||
                       query.kind == QueryKind::kGame);
  return query.k >= 1 && query.k <= kMaxComponents && (may_mirror || !query.mirrored) &&
         query.fraction > 0 && query.fraction <= 1 &&
         list_sizes(query, shape) ==
             std::array{query.forms.size(), query.class_forms.size(), query.scalars.size()} &&
         all_finite(query.forms) && all_finite(query.class_forms) && all_finite(query.scalars);
}

}  // namespace wmlr
