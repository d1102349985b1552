// The last round of a fit, and the choice of k that follows it.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "estimate/inference/assessment.hpp"

namespace wmlr {

// The score alone is known before that round. Any other choice needs every k searched and assessed
// in full.
bool compares_in_full(const FitOptions& options);

// Raises the score of each fit whose further components do no work.
void charge_for_idle_components(const Problem& problem, std::vector<Solution>& solutions);

// Whether a fit may not be chosen while another remains.
bool is_set_aside(const Criteria& criteria, Criterion criterion);

class Choice {
 public:
  // One solution per k, at least one.
  Choice(const Problem& problem, std::vector<Solution> solutions);

  // Whether every fit that may yet be chosen has converged.
  bool converged() const;

  std::vector<Query> queries() const;

  // `outline` has the names of the terms. Throws FitError if a site has withheld a fit's sums.
  void complete(std::span<const double> sums, const Model& outline);

  // Once complete. With compares_in_full() there is a model for each k, and else only the chosen.
  const std::vector<Model>& models() const { return models_; }
  void set_p_value(std::size_t index, double p_value);

  Model chosen_model() const;
  const Assessment& assessment(std::size_t k) const;  // Of one of models().

 private:
  std::size_t chosen() const;

  const Problem& problem_;
  std::vector<Assessment> assessments_;
  std::set<std::size_t> without_maximum_;  // Each k whose fit holds a σ that would collapse.
  std::vector<Model> models_;
};

}  // namespace wmlr
