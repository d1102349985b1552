// The data's own coordinates, in which the published methods work: nothing is whitened.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "engine/passes/query.hpp"
#include "estimate/optimize/algebra.hpp"

namespace wmlr::published {

// Lines are columns with one coefficient per term.
class RawTerms {
 public:
  // `centre` is the requests', and `weight` is the sum of the row weights.
  RawTerms(Dimensions dimensions, const std::vector<double>& centre, bool intercept, double weight);

  Index size() const { return to_forms_.cols(); }
  const Dimensions& dimensions() const { return dimensions_; }
  double weight() const { return weight_; }

  std::vector<double> indices(const Matrix& lines) const;

  // From `count` sums of something × x, on the centred columns, to their means on the terms.
  Matrix means(const double* sums, Index count) const;

  // Per row, from ReplyLayout::kLogLikelihood.
  double mean_log_likelihood(double sum, std::size_t k, double sigma) const;

  // The published start: each line is N(0, I/d).
  Matrix random_lines(Index count, Random& random) const;

  // The published anchor: the unit top eigenvector of the mean of y² x xᵀ.
  Query anchor_query() const;
  Vector anchor(std::span<const double> sums) const;

 private:
  Dimensions dimensions_;
  double response_centre_;
  double weight_;
  Matrix to_forms_;
};

}  // namespace wmlr::published
