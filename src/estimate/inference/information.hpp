// The covariance of the estimates, from one round of sums.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "estimate/optimize/evaluation.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

// Of θ's entries, column by column, with the first class's η held fixed.
struct ThetaCovariance {
  Matrix matrix;

  // The projection onto the directions of θ of which the data says nothing, if there are any, and
  // each entry's variance were the classes known, which is the scale of that projection.
  Matrix unknown;
  Vector known_variances;

  // In a small sample: each entry's degrees of freedom, and the mean of its error. Either may be
  // empty.
  Vector degrees;
  Vector biases;

  // Of each row of `slopes` times these entries of θ; NaN where that cannot be estimated.
  Vector variances(const Matrix& slopes, const std::vector<Index>& entries) const;

  // The degrees of freedom of one such sum, if they are few enough to count.
  std::optional<double> degrees_of(const RowVector& slopes,
                                   const std::vector<Index>& entries) const;
};

// From a class's gradient as sites sum it to its gradient in θ, for an index of unit 1.
Matrix gradient_map(const Problem& problem);

// Whether the information matrix is small enough to send and invert.
bool information_affordable(const Problem& problem, Index classes);

// The inverse of the observed information, from kInformation. `held` lists the entries that rest on
// a bound, which count as fixed. Empty if the sums are not finite.
std::optional<ThetaCovariance> observed_covariance(const Problem& problem, const Parameters& theta,
                                                   const Evaluation& at,
                                                   const std::vector<Index>& held,
                                                   const double* sums);

// From any kind of sandwich query.
ThetaCovariance sandwich_covariance(const Problem& problem, const Parameters& theta,
                                    ThetaCovariance observed, const double* sums);

}  // namespace wmlr
