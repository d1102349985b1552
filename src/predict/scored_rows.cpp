#include "predict/scored_rows.hpp"

#include <fmt/core.h>

#include <cmath>

#include "model/check.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

ScoredRows::ScoredRows(const Model& model, const Source& source, const ReadOptions& options)
    : model_(model) {
  check_model(model, "the model");
  rows_ = read_for_scoring(source, model.specification, model.schema, options);
  family_ = &family_named(model.specification.family);
  predictors_ = rows_.terms.predictors.size();
  covariates_ = rows_.terms.class_covariates.size();
  for (std::size_t j = 0; j < model.criteria.k && !model.random_terms.empty(); ++j) {
    effect_factors_.push_back(effect_factor(model.components[j]));
  }
  check_class_covariates();
}

ClassAtRow ScoredRows::class_at_row(std::size_t row, std::size_t j) const {
  const Terms& terms = rows_.terms;
  const Component& component = model_.components[j];
  const std::size_t first_effect = predictors_ + covariates_;
  ClassAtRow at{law_of(*family_, component,
                       linear_form(component.coefficients, row, 0, predictors_),
                       family_->has_trials() ? outcome(row, Outcome::kTrials) : 1)};
  if (terms.offset) {
    at.law.eta += rows_.design.at(row, first_effect + terms.effects.size() + *terms.offset);
  }
  if (!effect_factors_.empty()) {
    EffectVector z = EffectVector::Unit(0);
    double* slopes = z.data() + (terms.random_intercept ? 1 : 0);
    for (std::size_t effect = 0; effect < terms.effects.size(); ++effect) {
      slopes[effect] = rows_.design.at(row, first_effect + effect);
    }
    at.loadings = effect_factors_[j].transpose() * z;
  }
  return at;
}

void ScoredRows::log_priors(std::size_t unit, std::span<double> logs) const {
  for (std::size_t j = 0; j < logs.size(); ++j) {
    const Component& component = model_.components[j];
    logs[j] = model_.class_terms.empty() ? std::log(component.weight)
                                         : linear_form(component.class_coefficients,
                                                       first_row(unit), predictors_, covariates_);
  }
}

double ScoredRows::linear_form(const std::vector<double>& coefficients, std::size_t row,
                               std::size_t first_column, std::size_t columns) const {
  const std::size_t skipped = coefficients.size() - columns;
  double sum = skipped > 0 ? coefficients[0] : 0;
  for (std::size_t column = 0; column < columns; ++column) {
    sum += coefficients[skipped + column] * rows_.design.at(row, first_column + column);
  }
  return sum;
}

void ScoredRows::check_class_covariates() const {
  for (std::size_t covariate = 0; covariate < covariates_; ++covariate) {
    const std::size_t column = predictors_ + covariate;
    for (std::size_t unit = 0; unit < units(); ++unit) {
      for (std::size_t row = first_row(unit) + 1; row < first_row(unit + 1); ++row) {
        if (rows_.design.at(row, column) != rows_.design.at(row - 1, column)) {
          throw InputError(fmt::format(
              "the class term {} must be constant within a group, but it differs between rows {} "
              "and {} of the data",
              model_.class_terms[covariate + 1], source_row(row - 1) + 1, source_row(row) + 1));
        }
      }
    }
  }
}

}  // namespace wmlr
