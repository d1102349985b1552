#include "passes/pass.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/linear.hpp"
#include "passes/classifier.hpp"
#include "passes/learning.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {
namespace {

bool reads_what_there_is(const Query& query, const Shape& shape) {
  const auto outcomes =
      static_cast<std::size_t>(std::max(query.family().traits.first_outcome,
                                        query.point_mass ? Outcome::kResponse : Outcome::kWorking));
  return outcomes + (query.labelled ? 1 : 0) <= shape.extras &&
         query.effects <= GroupEffects::kMost &&
         (query.effects == 0 || &query.family() == &normal_family()) &&
         (!query.mirrored || query.is_plain_normal());
}

}  // namespace

constexpr double kLeastPreciseSquares = 1e-290;
constexpr double kWeightMagnifier = 0x1p600;

void Support::add(double weight) {
  sum += weight;
  squares += weight * weight;
  if (squares < kLeastPreciseSquares) {
    const double magnified = weight * kWeightMagnifier;
    magnified_squares += magnified * magnified;
  }
}

void Support::add(const Support& other) {
  sum += other.sum;
  squares += other.squares;
  magnified_squares += other.magnified_squares;
}

void Support::add(const double* weights, std::size_t count) {
  sum = std::accumulate(weights, weights + count, sum);
  squares += dot(weights, weights, count);
  for (std::size_t row = 0; row < count && squares < kLeastPreciseSquares; ++row) {
    const double magnified = weights[row] * kWeightMagnifier;
    magnified_squares += magnified * magnified;
  }
}

double Support::rows() const {
  if (squares >= kLeastPreciseSquares) {
    return sum * (sum / squares);
  }
  const double magnified = sum * kWeightMagnifier;
  return sum > 0 ? magnified * (magnified / magnified_squares) : HUGE_VAL;
}

void support_of_rows(const Query& /*query*/, const Block& block, Workspace& workspace,
                     const TakeWeights& take) {
  for (Chunk chunk(block, Chunk::Length::kShort, workspace); chunk.advance();) {
    take(0, chunk, chunk.weights());
  }
}

void support_of_classes(const Query& query, const Block& block, Workspace& workspace,
                        const TakeWeights& take) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  Classifier classes(query, chunk, workspace);
  double* mass = workspace.take(chunk.capacity());
  while (chunk.advance()) {
    classes.classify();
    for (std::size_t j = 0; j < query.k; ++j) {
      multiply(chunk.weights(), classes.row_posterior()[j], chunk.rows().count, mass);
      take(j, chunk, mass);
    }
  }
}

const Pass& pass_of(const Query& query) {
  static constexpr std::array kByKind = {
      &kTotalsPass,      &kGramPass,        &kTiesPass,        &kScalePass,      &kMixturePass,
      &kMixturePass,     &kMixturePass,     &kInformationPass, &kScoresPass,     &kScoresPass,
      &kDiagnosticsPass, &kDiagnosticsPass, &kTransportPass,   &kDualPass,       &kGamePass,
      &kPairMomentsPass, &kMisfitPass,      &kSlicesPass,      &kPolynomialPass, &kRanksPass,
      &kAssignmentsPass};
  static_assert(kByKind.size() == static_cast<std::size_t>(QueryKind::kLast) + 1);
  return *kByKind[static_cast<std::size_t>(query.kind)];
}

ListSizes mixture_lists(const Query& query, const Shape& shape) {
  const std::size_t classes = query.players() * query.k;
  return {query.players() * query.lines() * shape.width(), classes * shape.class_width(),
          classes * query.own_parameters(), family_settings(query, shape)};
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
         query.family_number < families().size() && reads_what_there_is(query, shape) &&
         query.fraction > 0 && query.fraction <= 1 &&
         pass_of(query).list_sizes(query, shape) ==
             ListSizes{query.forms.size(), query.class_forms.size(), query.scalars.size(),
                       query.settings.size()} &&
         finite(query.forms) && finite(query.class_forms) && finite(query.scalars) &&
         finite(query.settings);
}

}  // namespace wmlr
