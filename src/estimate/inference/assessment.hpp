// The last round of a fit: criteria for every k, and the chosen model's errors and warnings.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "estimate/inference/information.hpp"
#include "estimate/inference/unusual_rows.hpp"
#include "estimate/search/solver.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

class Assessment {
 public:
  // One solution per k, at least one. It chooses the one with the lowest score.
  Assessment(const Problem& problem, std::vector<Solution> solutions);

  const std::vector<Query>& queries() const { return queries_; }

  const Solution& chosen() const { return solutions_[chosen_]; }

  // Takes its sums off the front, and fills what a model says of the fit. The names of its terms
  // must be there. False if a site gave no sums for the chosen model.
  bool complete(std::span<const double>& sums, Model& model);

  // Once complete: the chosen model's kDiagnostics query, with its components in the order of the
  // report, and the warnings whose rows that query can find.
  Query final_query() const;

 private:
  std::size_t ask(Query query);
  bool withheld(std::size_t query) const;                             // By a site.
  std::optional<double> reported(std::optional<double> score) const;  // On the scale of BIC.
  Criteria criteria_of(const Solution& solution, std::span<const double> sums) const;
  std::optional<ThetaCovariance> find_covariance(const Evaluation& at, Model& model);
  ThetaCovariance own_or_robust(const Evaluation& at, const ThetaCovariance& observed,
                                Model& model) const;

  const Problem& problem_;
  std::vector<Solution> solutions_;
  std::size_t chosen_ = 0;

  // The queries begin with one for each solution, then one for each rival of the chosen one.
  std::vector<Query> queries_;
  std::vector<std::span<const double>> replies_;
  std::size_t gradient_ = 0;
  std::optional<std::size_t> assignments_;
  std::optional<std::size_t> information_;
  std::optional<std::size_t> scores_;
  bool may_be_robust_ = false;
};

}  // namespace wmlr
