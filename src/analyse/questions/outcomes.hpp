// From the estimates of a third step to what is reported of an outcome, wherever the rows are.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analyse/questions/third_step.hpp"
#include "data/table/plain_columns.hpp"
#include "wmlr/three_step.hpp"

namespace wmlr {

// An outcome has a line for a number, or one for each level but the first.
struct OutcomeEstimate {
  std::vector<std::string> levels;  // None for a number, and two empty ones for a 0 or 1.
  Vector mass;                      // Σ p
  Matrix sums;                      // Σ p z, classes by lines.
  JointEstimate means = {};         // In the order of `sums`, column by column.
  std::vector<std::optional<double>> degrees = {};  // Of freedom, by class, if they were found.
};

// Shares that are not adjusted are kept between 0 and 1 here.
ClassOutcome report_outcome(const Model& model, const OutcomeOptions& options,
                            const OutcomeEstimate& estimate, const Misclassification& errors);

// The outcome and then its covariates. Throws InputError if the model has one class, or itself uses
// them in a way that would bias the third step.
std::vector<PlainColumn> outside_columns(const Model& model, const std::vector<std::string>& names);

// The same for covariates alone.
std::vector<PlainColumn> covariate_columns(const Model& model,
                                           const std::vector<std::string>& names);

// The terms that predict the class, after the constant.
struct CovariateTerms {
  std::vector<std::string> names;
  std::vector<std::size_t> origins;  // The places of their columns.
  Vector centres = {};
  Vector deviations = {};
};

// Throws InputError, naming the first term that those before it give.
void require_independent(const Matrix& correlations, const std::vector<std::string>& names);

// From ThirdStep::log_odds() of the standardised terms.
ResultTable report_covariates(const Model& model, const CovariateTerms& covariates,
                              const JointEstimate& odds, ThreeStep method, double observations);

}  // namespace wmlr
