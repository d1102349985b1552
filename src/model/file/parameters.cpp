#include "model/file/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <type_traits>
#include <utility>

#include "model/families/family.hpp"

namespace wmlr {
namespace {

// Calls visit(kind, term, value, error_in), where error_in(uncertainty) is the value's
// ErrorInterval. If the model is not const, `visit` may change the value.
template <typename AnyModel>
void for_each_parameter(AnyModel& model, std::size_t index, const auto& visit) {
  auto& component = model.components[index];
  if (!component.point_mass) {
    for (std::size_t term = 0; term < model.terms.size(); ++term) {
      visit(
          "coefficient", model.terms[term],
          component.coefficients[term], [term](auto& errors) -> auto& {
            return errors.coefficients[term];
          });
    }
    const Family::Traits& family = family_of(model.specification).traits;
    if (family.has_sigma) {
      visit(
          "sigma", "(sigma)", component.sigma, [](auto& errors) -> auto& { return errors.sigma; });
    }
    for (const ShapeParameter& own : family.shapes) {
      double value = own.value_in(component).value_or(NAN);
      visit(
          own.name, fmt::format("({})", own.name),
          value, [&own](auto& errors) -> auto& { return own.interval_in(errors); });
      if constexpr (!std::is_const_v<AnyModel>) {
        own.set_in(component, value);
      }
    }
    for (const ParameterTerms& formula : parameter_formulas_of(model)) {
      const std::string& name = formula.name;
      const Link link = family_of(model.specification).own_link(formula.own);
      const std::string scale = link == Link::kLog     ? "log"
                                : link == Link::kLogit ? "logit"
                                                       : "linear";
      for (std::size_t term = 0; term <= formula.columns.size(); ++term) {
        visit(
            fmt::format("{}_{}", scale, name),
            fmt::format("({} {}: {})", scale, name, terms_for(name, model)[term]),
            coefficients_for(name, component)[term],
            [&name, term ](auto& errors) -> auto& { return coefficients_for(name, errors)[term]; });
      }
    }
    const std::vector<std::string>& names = model.random_terms;
    for (std::size_t a = 0; a < names.size(); ++a) {
      for (std::size_t b = a; b < names.size(); ++b) {
        visit(
            "random_covariance",
            a == b ? fmt::format("(variance of {})", names[a])
                   : fmt::format("(covariance of {} and {})", names[a], names[b]),
            component.random_covariance[a][b],
            [ a, b ](auto& errors) -> auto& { return errors.random_covariance[a][b]; });
      }
    }
  }
  visit(
      "weight", "(weight)", component.weight, [](auto& errors) -> auto& { return errors.weight; });
  for (std::size_t term = 0; term < model.class_terms.size() && index > 0; ++term) {
    visit(
        "class", model.class_terms[term],
        component.class_coefficients[term], [term](auto& errors) -> auto& {
          return errors.class_coefficients[term];
        });
  }
}

// From the upper triangle to the lower.
void mirror(auto& matrix) {
  for (std::size_t a = 0; a < matrix.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      matrix[a][b] = matrix[b][a];
    }
  }
}

// Without those of any other responses.
std::vector<Parameter> own_parameters(const Model& model, std::size_t index) {
  std::vector<Parameter> parameters;
  std::optional<Uncertainty> errors = model.components[index].uncertainty;
  for_each_parameter(
      model, index,
      [&](const std::string& kind, const std::string& term, double value, const auto& error_in) {
        parameters.push_back({kind, term, index, value});
        if (errors) {
          parameters.back().interval = error_in(*errors);
        }
      });
  return parameters;
}

// From a list with an entry for each parameter, `set` gives each response after the first its own
// and those of the classes. It returns those of the first.
template <typename Entry>
std::vector<Entry> share_out(std::span<const Entry> all, Model& model,
                             void (*set)(std::span<const Entry>, Model&)) {
  if (model.other_responses.empty()) {
    return {all.begin(), all.end()};
  }
  const std::vector<Parameter> parameters = parameters_of(model);
  const auto entries_of = [&](const Model& response) {
    std::vector<Entry> own;
    for (std::size_t place = 0; place < parameters.size(); ++place) {
      if (parameters[place].response.empty() || parameters[place].response == response.response) {
        own.push_back(all[place]);
      }
    }
    return own;
  };
  for (Model& other : model.other_responses) {
    set(entries_of(other), other);
  }
  return entries_of(model);
}

}  // namespace

std::string Parameter::name() const {
  return fmt::format("{}{}@{}", kind == "class" ? "class:" : "", label(), component + 1);
}

const Model& owner_of(const std::string& response, const Model& model) {
  const auto other = std::ranges::find(model.other_responses, response, &Model::response);
  return other == model.other_responses.end() ? model : *other;
}

std::vector<Parameter> parameters_of(const Model& model, std::size_t index) {
  std::vector<Parameter> first = own_parameters(model, index);
  if (model.other_responses.empty()) {
    return first;
  }
  std::vector<Parameter> all;
  const auto add_response = [&all](const Model& response, const std::vector<Parameter>& own) {
    for (auto parameter = own.begin(); !parameter->is_of_classes(); ++parameter) {
      all.emplace_back(*parameter).response = response.response;
    }
  };
  add_response(model, first);
  for (const Model& other : model.other_responses) {
    add_response(other, own_parameters(other, index));
  }
  all.insert(all.end(), std::ranges::find(first, "weight", &Parameter::kind), first.end());
  return all;
}

std::vector<Parameter> parameters_of(const Model& model) {
  std::vector<Parameter> parameters;
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    std::ranges::move(parameters_of(model, index), std::back_inserter(parameters));
  }
  return parameters;
}

void set_values(std::span<const double> values, Model& model) {
  const std::vector<double> first = share_out(values, model, set_values);
  auto next = first.begin();
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    for_each_parameter(model, index,
                       [&](const std::string& /*kind*/, const std::string& /*term*/, double& value,
                           const auto& /*error_in*/) { value = *next++; });
    mirror(model.components[index].random_covariance);
  }
}

void set_errors(std::span<const ErrorInterval> intervals, Model& model) {
  const std::vector<ErrorInterval> first = share_out(intervals, model, set_errors);
  auto next = first.begin();
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    const std::size_t effects = model.components[index].random_covariance.size();
    Uncertainty& errors = model.components[index].uncertainty.emplace();
    errors.coefficients.resize(model.terms.size());
    errors.class_coefficients.resize(model.class_terms.size());
    errors.sigma_coefficients.resize(model.components[index].sigma_coefficients.size());
    for (const auto& [name, values] : model.components[index].parameter_coefficients) {
      errors.parameter_coefficients[name].resize(values.size());
    }
    errors.random_covariance.assign(effects, std::vector<ErrorInterval>(effects));
    for_each_parameter(std::as_const(model), index,
                       [&](const std::string& /*kind*/, const std::string& /*term*/,
                           double /*value*/, const auto& error_in) { error_in(errors) = *next++; });
    mirror(errors.random_covariance);
  }
}

}  // namespace wmlr
