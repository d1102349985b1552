// Gradient descent ascent on the paper's objective, in units of σ:
//
//   min over β, max over γ, of  L = E_data φ_γ − E_model(β) φ_γ − (λ/2) ‖γ − anchor‖²
//
// Both players step at once: γ += ascent × ∂L/∂γ and β −= descent × ∂L/∂β.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "estimate/published/iterate.hpp"
#include "estimate/published/raw_terms.hpp"
#include "wmlr/model.hpp"

namespace wmlr::published {

struct Game {
  Matrix anchor;          // In units of σ. Column j is the anchor of both γ⁺_j and γ⁻_j.
  bool mirrored = false;  // The pair ±β, for which φ = log cosh(y γ⁺·x) − log cosh(y γ⁻·x).
  double lambda = 0;
  double sigma = 1;
  std::uint64_t seed = 1;              // Of each row's one draw of noise.
  std::optional<double> ascent = {};   // As published, 1/2λ.
  std::optional<double> descent = {};  // As published, a tenth of the ascent.
};

class Gda final : public Iterate {
 public:
  // `start` holds the lines β, γ⁺ and γ⁻ side by side, in units of σ. The terms must outlive this.
  Gda(const RawTerms& terms, Game game, Matrix start);

  Query query() const override;
  void accept(std::span<const double> sums) override;
  Matrix coefficients() const override { return game_.sigma * point_.leftCols(lines()); }
  double sigma() const override { return game_.sigma; }
  bool diverged() const override { return !(point_.norm() < kDiverged); }

  // Whether the model now fits the data far worse than its start did. That catches a divergence
  // which is too slow to reach kDiverged before the run ends.
  bool ran_away() const;

  const Matrix& point() const { return point_; }

  // What the last round found, at the point before its step.
  double objective() const { return objective_; }
  const Iteration& last() const { return last_; }

 private:
  Index lines() const { return game_.anchor.cols(); }
  std::size_t classes() const { return game_.mirrored ? 2 : to_size(lines()); }

  const RawTerms* terms_;
  Game game_;
  Matrix point_;
  double objective_ = 0;
  Iteration last_;
  double misfit_ = 0;  // The mean of −log mean_j exp(−residual_j²/2), which is never negative.
  std::optional<double> first_misfit_;
};

// The random start with this number. Its first `lines` columns are β, and the pair has one.
Matrix published_start(const RawTerms& terms, std::uint64_t seed, std::uint64_t number = 0,
                       Index lines = 1);

// The published WMLR with σ = 1, from that start.
Gda published_wmlr(const RawTerms& terms, const Vector& anchor, double lambda, std::uint64_t seed,
                   std::uint64_t number = 0);

}  // namespace wmlr::published
