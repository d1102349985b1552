// What predicts the class, from the sums of a study: BCH's multinomial regression.
//
// With a unit's BCH weights w = p D⁻¹, its terms c and its chances π(c), the log odds solve
//
//   Σ w_j c = Σ π_j c   for each class j.
//
// The left side follows from a profile. The right side and its derivative follow from
// R = Σ (π ⊗ c)(π ⊗ c)ᵀ, which each round of Newton's method asks for. R holds nothing of anyone's
// response or class, so no sum carries the weights w, which are large for a few people.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analyse/questions/pooled_overlap.hpp"
#include "analyse/questions/profile_request.hpp"

namespace wmlr {

class PooledCovariates {
 public:
  // The columns have the levels that their sums have, with the reference first.
  PooledCovariates(std::vector<ProfiledColumn> columns, std::span<const ProfileSums> sums,
                   OverlapTotals overlap, bool survey);

  bool done() const { return for_errors_.size() > 0; }
  ChancesRequest request() const;
  std::size_t reply_size() const;

  // Throws InputError if the sums were withheld, and FitError if there is no solution.
  void accept(std::span<const double> totals);

  ResultTable result(const Model& model) const;

 private:
  Index width() const { return totals_.cols(); }
  Index classes() const { return totals_.rows(); }

  void standardise(const Matrix& products);
  Matrix of_class(const Matrix& products, Index j) const;  // Σ π_j c cᵀ
  void step_from(const Matrix& products);
  Matrix score_covariance() const;

  std::vector<ProfiledColumn> columns_;
  OverlapTotals overlap_;
  bool survey_;
  CovariateTerms terms_;
  double weight_ = 0;  // Of the units that have every column.

  // The first round finds the map that standardises c. All below are then in its units.
  Matrix standardising_;
  Matrix totals_;    // Σ w_j c, a row for each class.
  Matrix log_odds_;  // A column for each class. The first is 0.
  Matrix inverse_;   // Of the curvature, over all classes but the first.
  int rounds_ = 0;
  bool solved_ = false;
  Matrix for_errors_;  // R at the solution, with a survey's weights squared.
};

}  // namespace wmlr
