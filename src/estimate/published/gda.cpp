#include "estimate/published/gda.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/passes/published.hpp"

namespace wmlr::published {

Gda::Gda(const RawTerms& terms, Game game, Matrix start)
    : terms_(&terms), game_(std::move(game)), point_(std::move(start)) {}

Query Gda::query() const {
  Query query;
  query.kind = QueryKind::kGame;
  query.k = classes();
  query.mirrored = game_.mirrored;
  query.indices = terms_->indices(point_);
  query.parameters = {1 / game_.sigma, Random(game_.seed).uniform()};
  return query;
}

void Gda::accept(std::span<const double> sums) {
  const Matrix gradient = terms_->means(&sums[ReplyLayout::kMoments], point_.cols());
  const Matrix offset = point_.rightCols(2 * lines()) - game_.anchor.replicate(1, 2);
  const Matrix model_gradient = gradient.leftCols(lines());
  const Matrix critic_gradient = gradient.rightCols(2 * lines()) - game_.lambda * offset;
  const double ascent = game_.ascent.value_or(1 / (2 * game_.lambda));
  const double descent = game_.descent.value_or(ascent / 10);
  point_.leftCols(lines()) -= descent * model_gradient;
  point_.rightCols(2 * lines()) += ascent * critic_gradient;

  objective_ =
      sums[ReplyLayout::kValue] / terms_->weight() - game_.lambda / 2 * offset.squaredNorm();
  last_.log_likelihood =
      terms_->weight() *
      terms_->mean_log_likelihood(sums[ReplyLayout::kLogLikelihood], classes(), sigma());
  misfit_ = std::log(static_cast<double>(classes())) -
            sums[ReplyLayout::kLogLikelihood] / terms_->weight();
  first_misfit_ = first_misfit_.value_or(misfit_);
  last_.model_gradient = model_gradient.norm();
  last_.critic_gradient = critic_gradient.norm();
  last_.step = std::max(descent * last_.model_gradient, ascent * last_.critic_gradient);
}

bool Gda::ran_away() const {
  constexpr double kWorse = 100;
  return misfit_ > kWorse * (1 + first_misfit_.value_or(0));
}

Matrix published_start(const RawTerms& terms, std::uint64_t seed, std::uint64_t number,
                       Index lines) {
  Random random(seed, number + 1);
  return terms.random_lines(to_index(kLineSets) * lines, random);
}

Gda published_wmlr(const RawTerms& terms, const Vector& anchor, double lambda, std::uint64_t seed,
                   std::uint64_t number) {
  return {terms, {anchor, true, lambda, 1, seed}, published_start(terms, seed, number)};
}

}  // namespace wmlr::published
