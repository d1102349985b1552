#include "analyse/questions/misclassification.hpp"

#include <cmath>

namespace wmlr {
namespace {

// Beyond this, the correction would multiply a difference between two classes a thousandfold.
constexpr double kLargestCorrection = 1e3;

// The counts of one level in the true classes, none under 0, that make its counts in the assigned
// classes likeliest (Vermunt 2010). Each step is one of EM.
Vector likeliest_counts(const Matrix& rates, const Vector& assigned) {
  constexpr int kMostSteps = 100'000;
  const double total = assigned.sum();
  Vector counts = Vector::Constant(assigned.size(), total / static_cast<double>(assigned.size()));
  for (int step = 0; step < kMostSteps; ++step) {
    const Vector fitted = (rates.transpose() * counts).cwiseMax(1e-300);
    const Vector change = counts.cwiseProduct(rates * assigned.cwiseQuotient(fitted)) - counts;
    counts += change;
    if (change.cwiseAbs().sum() <= 1e-14 * total) {
      break;
    }
  }
  return (counts.array() > 1e-9 * total).select(counts, 0);
}

}  // namespace

Matrix overlap_of(const Matrix& probabilities, const Vector& weights) {
  return Matrix(probabilities.transpose()) * Matrix(weights.asDiagonal() * probabilities);
}

Misclassification::Misclassification(const Matrix& overlap)
    : rates_(overlap.rowwise().sum().cwiseInverse().asDiagonal() * overlap),
      undoing_(overlap.rowwise().sum().asDiagonal()),
      can_be_undone_(solve_definite(overlap, undoing_) &&
                     undoing_.cwiseAbs().maxCoeff() < kLargestCorrection) {}

Matrix Misclassification::means(const Matrix& sums, const Vector& mass) const {
  const Matrix back = undoing_.transpose();
  const Vector sizes = back * mass;
  return (sizes.array() > 0).select(sizes.cwiseInverse(), NAN).matrix().asDiagonal() *
         Matrix(back * sums);
}

// Where undoing the assignment leaves no count under 0, it is also the maximum of the likelihood.
Matrix Misclassification::shares(const Matrix& cells) const {
  Matrix counts = Matrix(undoing_.transpose()) * cells;
  for (Index level = 0; level < cells.cols(); ++level) {
    if (counts.col(level).minCoeff() < 0) {
      counts.col(level) = likeliest_counts(rates_, cells.col(level));
    }
  }
  return counts.array().colwise() / counts.rowwise().sum().array();
}

}  // namespace wmlr
