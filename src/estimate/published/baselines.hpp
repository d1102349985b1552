// The paper's baselines for the pair ±β, with m = β·x and h = tanh(y m/σ²). They are weak, and are
// here only to reproduce its experiments. The terms must outlive each of them.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "estimate/published/iterate.hpp"
#include "estimate/published/raw_terms.hpp"

namespace wmlr::published {

// A kPairMoments query: h comes from `frozen` and σ, and m from `beta`.
Query pair_query(const RawTerms& terms, const Vector& frozen, const Vector& beta, double sigma);

// β ← mean(h y x), with σ = 1. That is EM if the mean of x xᵀ is I.
class IdentityEm final : public Iterate {
 public:
  IdentityEm(const RawTerms& terms, Vector start) : terms_(&terms), beta_(std::move(start)) {}

  Query query() const override;
  void accept(std::span<const double> sums) override;
  Matrix coefficients() const override { return beta_; }
  double sigma() const override { return 1; }
  bool diverged() const override { return !(beta_.norm() < kDiverged); }

 private:
  const RawTerms* terms_;
  Vector beta_;
};

// Gradient steps on EM's Q, from σ² = 1 and with a floor on it:
//
//   β  += α mean((h y − m) x)/2σ²
//   σ² += α (mean(y² + m² − 2 h y m)/2σ⁴ − 1/2σ²)
//
// h is held until that direction is shorter than 0.01, or for `most_steps` rounds.
class GradientEm final : public Iterate {
 public:
  static constexpr std::size_t kGemSteps = 1;
  static constexpr std::size_t kFederatedEmSteps = 50;

  GradientEm(const RawTerms& terms, const Vector& start, double alpha, std::size_t most_steps);

  Query query() const override;
  void accept(std::span<const double> sums) override;
  Matrix coefficients() const override { return beta_; }
  double sigma() const override;
  bool diverged() const override { return !(beta_.norm() + variance_ < kDiverged); }

 private:
  const RawTerms* terms_;
  double alpha_;
  std::size_t most_steps_;
  Vector beta_;
  double variance_ = 1;
  Vector frozen_beta_;
  double frozen_sigma_ = 1;
  std::size_t steps_ = 0;  // Since h was last renewed.
};

}  // namespace wmlr::published
