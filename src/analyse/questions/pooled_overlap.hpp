// What sites add to a pooled profile so that it can be corrected, and an outcome get its errors.
//
// None of these sums involves a column. They are over all the units that have a class: the overlap
// A = Σ p pᵀ; and for errors Q = Σ (p ⊗ p)(p ⊗ p)ᵀ and, for each of the model's Nudges, Σ p ∂pᵀ.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "analyse/questions/delta_method.hpp"
#include "analyse/questions/outcomes.hpp"
#include "analyse/questions/profiles.hpp"

namespace wmlr {

// A site's side. Only people in doubt between classes add to a sum that joins those classes, and
// they may be few. So wherever one person makes up over 1/`people` of an entry of A, or most of one
// of Q, that person's least likely class among the entry's is taken to be impossible.
class SiteOverlap {
 public:
  // Each has an entry for each unit.
  SiteOverlap(Matrix probabilities, Vector weights, std::vector<std::uint32_t> person_of,
              std::size_t people);

  std::vector<double> overlap() const;

  // A, Q and the derivatives. A person who makes up most of any derivative adds to none of that
  // direction's.
  std::vector<double> with_errors(const Model& model,
                                  const std::function<Matrix(const Model&)>& classify) const;

 private:
  std::vector<Index> units_that_dominate(const Vector& amounts, double multiple) const;
  bool hide(const std::vector<Index>& classes, double multiple);
  Matrix without_hidden(const Matrix& probabilities) const;

  Matrix probabilities_;
  Vector weights_;
  std::vector<std::uint32_t> person_of_;
};

std::size_t overlap_reply_size(const Model& model, bool errors);

// The totals of SiteOverlap::with_errors. Throws InputError unless the correction can be made.
struct OverlapTotals {
  OverlapTotals(std::size_t k, std::span<const double> totals);

  Matrix overlap;
  Matrix fourth;
  std::vector<Matrix> derivatives;
  Matrix inverse;  // Of the overlap.
};

// The analyst's side, from the totals of a profile of the outcome and of any covariates, of
// SiteOverlap::with_errors, and of GuardedColumns::products if there are covariates.
ClassOutcome pooled_outcome(const Model& model, const OutcomeOptions& options,
                            std::span<const ProfileSums> columns, std::span<const double> totals,
                            std::span<const double> products);

}  // namespace wmlr
