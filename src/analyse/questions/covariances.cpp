#include "analyse/questions/covariances.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "estimate/inference/student.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

void LinearForm::add(const LinearForm& other, double factor) {
  constant += factor * other.constant;
  for (const auto& [place, weight] : other.weights) {
    if ((weights[place] += factor * weight) == 0) {
      weights.erase(place);
    }
  }
}

std::optional<Covariances> Covariances::of(const Model& model) {
  if (!model.covariance_matrix) {
    return std::nullopt;
  }
  Covariances found(model);
  const auto& [names, lower] = *model.covariance_matrix;
  bool sound = std::ranges::equal(names, found.parameters_, {}, {}, &Parameter::name) &&
               lower.size() == names.size();
  for (std::size_t row = 0; row < lower.size(); ++row) {
    sound = sound && lower[row].size() == row + 1 && !(lower[row][row] < 0);
  }
  return sound ? std::optional(std::move(found)) : std::nullopt;
}

Covariances Covariances::required(const Model& model) {
  if (std::optional<Covariances> found = of(model)) {
    return std::move(*found);
  }
  if (model.covariance_matrix) {
    throw InputError("the model is damaged: its covariance_matrix is not that of its parameters");
  }
  if (!model.components[0].uncertainty) {
    throw InputError("this needs standard errors, and the model has none");
  }
  throw InputError(parameters_of(model).size() > kMostCovariedParameters
                       ? fmt::format("a model with over {} parameters keeps no covariance matrix",
                                     kMostCovariedParameters)
                       : "the model was saved without its covariance matrix; fit again, with this "
                         "model as [[--start]]");
}

double Covariances::value(const LinearForm& form) const {
  double sum = form.constant;
  for (const auto& [place, weight] : form.weights) {
    sum += weight * parameters_[place].value;
  }
  return sum;
}

double Covariances::between(const LinearForm& first, const LinearForm& second) const {
  double sum = 0;
  for (const auto& [a, one] : first.weights) {
    for (const auto& [b, other] : second.weights) {
      sum += one * at(a, b) * other;
    }
  }
  return sum;
}

std::size_t Covariances::first_of(std::size_t component) const {
  return static_cast<std::size_t>(std::ranges::find(parameters_, component, &Parameter::component) -
                                  parameters_.begin());
}

std::optional<double> Covariances::degrees(const LinearForm& form) const {
  DegreesOfSum sum;
  for (const auto& [place, weight] : form.weights) {
    if (const std::optional<ErrorInterval>& interval = parameters_[place].interval) {
      sum.add(weight * weight * at(place, place), interval->degrees.value_or(HUGE_VAL));
    }
  }
  return sum.value();
}

std::vector<Parameter> parameters_at_level(const Model& model, double level) {
  std::vector<Parameter> parameters = parameters_of(model);
  for (Parameter& one : parameters) {
    if (one.interval && level != model.level) {
      const bool wald = one.is_coefficient() && !model.bootstrap;
      one.interval = wald_interval(wald ? one.value : NAN, one.interval->std_error, level,
                                   one.interval->degrees);
    }
  }
  return parameters;
}

}  // namespace wmlr
