// The last round of a fit: criteria for every k, and the chosen model's errors and warnings.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/solver.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

class Assessment {
 public:
  // One solution per k, at least one. It chooses the sound one with the lowest BIC.
  Assessment(const Problem& problem, std::vector<Solution> solutions);

  const std::vector<Query>& queries() const { return queries_; }

  // Fills what a model says of the fit. The names of its terms must be there.
  void complete(std::span<const double> sums, Model& model);

  // Once complete: the chosen model, with its components in the order of the report.
  const Parameters& theta() const { return solutions_[chosen_].theta; }

 private:
  Criteria criteria_of(const Solution& solution, double entropy) const;
  bool wants_errors() const;

  const Problem& problem_;
  std::vector<Solution> solutions_;
  std::size_t chosen_ = 0;
  std::vector<Query> queries_;
};

}  // namespace wmlr
