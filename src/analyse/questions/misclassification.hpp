// From sums by class probability to sums by true class (Bolck, Croon and Hagenaars 2004).
//
// A unit with the probabilities p is assigned to the classes in those proportions. With the overlap
// A = Σ p pᵀ, whose rows sum to the classes' sizes m, a unit of class j is assigned to class l at
// the rate D_jl = A_jl / m_j. If, within a class, z is unrelated to the assignment, then Σ p z has
// the mean Dᵀ t, where t holds each true class's total of z.
#pragma once

#include <cstddef>

#include "estimate/optimize/algebra.hpp"

namespace wmlr {

Matrix overlap_of(const Matrix& probabilities, const Vector& weights);  // A row for each unit.

class Misclassification {
 public:
  explicit Misclassification(const Matrix& overlap);

  // As if every unit's class were certain, so that nothing is corrected.
  static Misclassification none(std::size_t classes) {
    return Misclassification(Matrix::Identity(to_index(classes), to_index(classes)));
  }

  // False if a class is empty, or the same as another.
  bool can_be_undone() const { return can_be_undone_; }

  const Matrix& rates() const { return rates_; }      // D
  const Matrix& undoing() const { return undoing_; }  // D⁻¹

  // In each true class, a row each, from each column of Σ p z and from Σ p over the same units.
  Matrix means(const Matrix& sums, const Vector& mass) const;

  // The same from a column of Σ p for each level. They lie between 0 and 1, and sum to 1.
  Matrix shares(const Matrix& cells) const;

 private:
  Matrix rates_;
  Matrix undoing_;
  bool can_be_undone_;
};

}  // namespace wmlr
