// What the laws with random effects share. A group's effects are Λ e, with e ~ N(0, I), and a row
// whose random terms are z has z·Λ e added to its η. In a family with a σ, Λ is in units of it.
// The entries of Λ, a lower triangle, are the last of a class's own parameters, row by row.
#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <cstddef>
#include <span>

#include "model/families/family.hpp"

namespace wmlr {

// Entries past the model's random terms are 0.
using EffectVector = Eigen::Matrix<double, GroupEffects::kMost, 1>;
using EffectMatrix = Eigen::Matrix<double, GroupEffects::kMost, GroupEffects::kMost>;

// Calls visit(its number, its row, its column) for each entry of Λ.
void for_each_entry(std::size_t effects, const auto& visit) {
  std::size_t entry = 0;
  for (int a = 0; a < static_cast<int>(effects); ++a) {
    for (int b = 0; b <= a; ++b) {
      visit(entry++, a, b);
    }
  }
}

template <typename Square = EffectMatrix>
Square lambda_from(const double* entries, std::size_t effects) {
  Square lambda = Square::Zero();
  for_each_entry(effects, [&](std::size_t entry, int a, int b) { lambda(a, b) = entries[entry]; });
  return lambda;
}

// One row of a sheet that has a line for each effect.
template <typename Column = EffectVector>
Column row_of(Sheet lines, std::size_t row) {
  Column values = Column::Zero();
  for (int a = 0; a < values.size() && static_cast<std::size_t>(a) < lines.lines; ++a) {
    values[a] = lines[static_cast<std::size_t>(a)][row];
  }
  return values;
}

// A group's effects, given rows with normal noise whose information on them is A = ZᵀZ. With
// S = I + Λᵀ A Λ, their covariance is M = Λ S⁻¹ Λᵀ.
template <typename Square = EffectMatrix>
struct EffectPosterior {
  Square lambda;
  Square gram;    // A
  Square inner;   // S
  Square shrink;  // M

  EffectPosterior() = default;
  EffectPosterior(const Square& factor, const Square& information)
      : lambda(factor),
        gram(information),
        inner(Square::Identity() + lambda.transpose() * gram * lambda),
        shrink(lambda * inner.inverse() * lambda.transpose()) {}

  // B = ZᵀV⁻¹Z, where V is the covariance of the rows.
  Square b() const { return gram - gram * shrink * gram; }

  // For each entry of Λ. Fisher's information vanishes with Λ, so a step also counts B_aa, which
  // bounds the rest.
  void add_step_information(std::size_t effects, double weight, double* sums) const {
    const Square whole = b();
    const Square spread = whole * lambda;
    for_each_entry(effects, [&](std::size_t entry, int row, int column) {
      sums[entry] += weight * (whole(row, row) * (1 + lambda.col(column).dot(spread.col(column))) +
                               spread(row, column) * spread(row, column));
    });
  }
};

// Gauss-Hermite quadrature in each effect. With e = centre + R x at each node x, the mean of f(e)
// over standard normal e is |R| Σ exp(log_weight − |e|²/2) f(e). That is most precise if the centre
// and R Rᵀ are the mean and covariance of the posterior, which makes the quadrature adaptive.
struct QuadratureNode {
  EffectVector x;
  double log_weight;
};
std::span<const QuadratureNode> quadrature_nodes(std::size_t effects, Quadrature rule);

// The search for the mode of one group's e, by Newton's method in a trust region.
class ModeSearch {
 public:
  static constexpr int kMostSteps = 40;

  bool done() const { return done_; }
  EffectVector trial() const { return mode_ + step_; }

  // Whether the rows' log density at the trial makes it the best so far. If so, call move().
  bool accepts(double log_density);

  // With that density's gradient in e, and a curvature that is not negative.
  void move(const EffectVector& gradient, const EffectMatrix& curvature);

  // The place of a node, and the log of its weight there.
  EffectVector at(const QuadratureNode& node) const { return trial() + root_ * node.x; }
  double log_weight(const QuadratureNode& node) const {
    return node.log_weight + log_volume_ - at(node).squaredNorm() / 2;
  }
  const EffectMatrix& root() const { return root_; }  // R

 private:
  void shorten(double factor);

  EffectVector mode_ = EffectVector::Zero();
  EffectVector step_ = EffectVector::Zero();
  EffectMatrix root_ = EffectMatrix::Identity();
  double log_volume_ = 0;
  double value_ = -HUGE_VAL;
  double radius_ = 4;
  double length_ = 0;  // Of the step, in the posterior's standard deviations.
  bool done_ = false;
};

}  // namespace wmlr
