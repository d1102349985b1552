#include "estimate/published/baselines.hpp"

#include <algorithm>
#include <cmath>

#include "engine/passes/published.hpp"

namespace wmlr::published {
namespace {

constexpr double kVarianceFloor = 1e-4;
constexpr double kSolvedGradient = 0.01;

}  // namespace

Query pair_query(const RawTerms& terms, const Vector& frozen, const Vector& beta, double sigma) {
  Matrix lines(terms.size(), 2);
  lines << frozen, beta;
  Query query;
  query.kind = QueryKind::kPairMoments;
  query.k = 2;
  query.indices = terms.indices(lines / sigma);
  query.parameters = {1 / sigma};
  return query;
}

Query IdentityEm::query() const {
  return pair_query(*terms_, beta_, Vector::Zero(beta_.size()), 1);
}

void IdentityEm::accept(std::span<const double> sums) {
  beta_ = terms_->means(&sums[ReplyLayout::kMoments], 1);
}

GradientEm::GradientEm(const RawTerms& terms, const Vector& start, double alpha,
                       std::size_t most_steps)
    : terms_(&terms), alpha_(alpha), most_steps_(most_steps), beta_(start), frozen_beta_(start) {}

double GradientEm::sigma() const { return std::sqrt(variance_); }

Query GradientEm::query() const { return pair_query(*terms_, frozen_beta_, beta_, frozen_sigma_); }

void GradientEm::accept(std::span<const double> sums) {
  const Vector beta_slope =
      terms_->means(&sums[ReplyLayout::kMoments], 1) * frozen_sigma_ / (2 * variance_);
  const double square = sums[ReplyLayout::kValue] / terms_->weight() * std::pow(frozen_sigma_, 2);
  const double variance_slope = (square / variance_ - 1) / (2 * variance_);
  beta_ += alpha_ * beta_slope;
  variance_ = std::max(variance_ + alpha_ * variance_slope, kVarianceFloor);
  if (++steps_ == most_steps_ || std::hypot(beta_slope.norm(), variance_slope) < kSolvedGradient) {
    frozen_beta_ = beta_;
    frozen_sigma_ = sigma();
    steps_ = 0;
  }
}

}  // namespace wmlr::published
