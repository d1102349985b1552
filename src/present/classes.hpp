// A model's classes as the summary and the figures read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/families/family.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::report {

Link link_of(const Model& model);
std::string link_name(const Model& model);  // As R spells it.

// One response as a fit of its own, with its rows of the sample.
Fit response_fit(const Model& model, const std::vector<SampledRow>& sample, std::size_t index);

// A level is a response per trial. What one at the offset 0 is called: "y", "deaths / patients" or
// "y / exp(log_hours)".
std::string level_name(const Model& model);

std::size_t regressions(const Model& model);  // The components that are no point mass.

std::string component_name(const Model& model, std::size_t index);

std::string percent(double share);  // "62%", or "0.4%" for a small one.

// Its name and its share.
std::string legend_label(const Model& model, std::size_t index);

// For each regression and term: whether Specification::nested leaves it out.
std::vector<std::vector<bool>> absent_terms(const Model& model);

// The law of a row's response in one regression, where its group's effects are not known.
class ClassLaws {
 public:
  explicit ClassLaws(const Model& model);

  const Family& family() const { return family_; }

  // Random effects only widen σ if the noise is normal, and a row holds only the terms of the
  // formula. In another family, or if a random term is not one of those, σ leaves the effects out.
  bool has_whole_spread() const { return random_terms_.size() == model_.random_terms.size(); }

  // A row without the terms of a parameter's formula has that parameter at their mean.
  Conditional at(std::size_t j, const SampledRow& row) const;

 private:
  const Model& model_;
  const Family& family_;
  std::vector<ParameterTerms> formulas_;
  std::vector<std::optional<std::size_t>>
      random_terms_;  // Among the terms; none for the intercept.
};

}  // namespace wmlr::report
