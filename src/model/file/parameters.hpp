// A model's parameters as one list, in the order of its summary and of its covariance matrix.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "wmlr/model.hpp"

namespace wmlr {

// Beyond this the matrix would be most of a large file, so a model does without it.
inline constexpr std::size_t kMostCovariedParameters = 1000;

struct Parameter {
  // "coefficient"; "class" for log odds against component 1; "sigma", "df", "theta";
  // "log_sigma", "logit_zero_share" or "linear_skew" for a coefficient of a parameter's formula;
  // "random_covariance" or "weight".
  std::string kind;
  std::string term;           // "age" or "(sigma)".
  std::size_t component = 0;  // From 0.
  double value = 0;
  std::optional<ErrorInterval> interval = {};

  std::string response = {};  // If it belongs to one of several.

  // Its term, after any such response: "age" or "weight~age".
  std::string label() const { return response.empty() ? term : response + "~" + term; }

  // As a hypothesis spells it: "age@1", "(sigma)@2" or "class:age@2".
  std::string name() const;

  bool is_of_classes() const { return kind == "weight" || kind == "class"; }
  bool is_of_formula() const { return kind.starts_with("log") || kind.starts_with("linear_"); }

  // Whether it multiplies a term, and so may have either sign.
  bool is_coefficient() const {
    return kind == "coefficient" || kind == "class" || is_of_formula();
  }
};

// The model, or the one among its other responses, that has the terms and family of a parameter's
// response.
const Model& owner_of(const std::string& response, const Model& model);

// Those of one component, in the order of the kinds above, but with the log odds last. Those of
// several responses come in turn, before the weight.
std::vector<Parameter> parameters_of(const Model& model, std::size_t index);

// Component by component.
std::vector<Parameter> parameters_of(const Model& model);

// One value, or one spread, for each of those.
void set_values(std::span<const double> values, Model& model);
void set_errors(std::span<const ErrorInterval> intervals, Model& model);

// Saves covariance(a, b) of the parameters, which must have their spreads. A fixed one gets 0s, and
// one without an error NaNs.
void set_covariance_matrix(const auto& covariance, Model& model) {
  const std::vector<Parameter> parameters = parameters_of(model);
  CovarianceMatrix& matrix = model.covariance_matrix.emplace();
  for (std::size_t a = 0; a < parameters.size(); ++a) {
    matrix.parameters.push_back(parameters[a].name());
    std::vector<double>& row = matrix.lower.emplace_back();
    for (std::size_t b = 0; b <= a; ++b) {
      const double errors = parameters[a].interval->std_error * parameters[b].interval->std_error;
      row.push_back(errors > 0 ? covariance(a, b) : errors);
    }
  }
}

}  // namespace wmlr
