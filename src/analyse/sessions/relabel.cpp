#include "analyse/sessions/relabel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "analyse/questions/covariances.hpp"
#include "estimate/inference/student.hpp"
#include "model/file/check.hpp"
#include "wmlr/error.hpp"
#include "wmlr/questions.hpp"

namespace wmlr {
namespace {

// A point mass, which follows the classes of the order, stays last.
void reorder(const std::vector<std::size_t>& order, auto& of_classes) {
  const auto before = of_classes;
  for (std::size_t j = 0; j < order.size() && order.size() <= before.size(); ++j) {
    of_classes[j] = before[order[j]];
  }
}

// Each parameter is one of the earlier ones, but log odds against a new first class are the
// difference of two, and so get Wald's interval.
void restate_errors(const Model& before, const std::vector<std::size_t>& order, Model& model) {
  std::map<std::string, std::size_t> places;
  for (const Parameter& parameter : parameters_of(before)) {
    places.emplace(parameter.name(), places.size());
  }
  const std::optional<Covariances> covariances = Covariances::of(before);
  std::vector<LinearForm> forms;
  std::vector<ErrorInterval> intervals;
  for (Parameter parameter : parameters_of(model)) {
    LinearForm& form = forms.emplace_back();
    const auto add = [&](std::size_t component, double sign) {
      parameter.component = component < order.size() ? order[component] : component;
      if (const auto place = places.find(parameter.name()); place != places.end()) {
        form.weights[place->second] = sign;
      }
    };
    add(parameter.component, 1);
    if (parameter.kind == "class" && order[0] != 0) {
      add(0, -1);
      const double variance = covariances ? covariances->between(form, form) : NAN;
      parameter.interval = wald_interval(parameter.value, std::sqrt(variance), model.level);
    }
    intervals.push_back(parameter.interval.value_or(ErrorInterval()));
  }
  set_errors(intervals, model);
  model.covariance_matrix.reset();
  if (covariances) {
    set_covariance_matrix(
        [&](std::size_t a, std::size_t b) { return covariances->between(forms[a], forms[b]); },
        model);
  }
}

void reorder_classes(const std::vector<std::size_t>& order, Fit& fit) {
  Model& model = fit.model;
  if (!model.specification.nested.empty()) {
    throw InputError("[[--nested]] has numbered this model's classes, so they keep their order");
  }
  const Model before = model;
  relabel(order, model);
  if (model.components[0].uncertainty) {
    restate_errors(before, order, model);
  }
  reorder(order, model.diagnostics.residuals);
  reorder(order, model.diagnostics.class_means);
  for (Model& other : model.other_responses) {
    reorder(order, other.diagnostics.residuals);
    reorder(order, other.diagnostics.class_means);
  }
  reorder(order, model.diagnostics.assignments);
  for (std::vector<double>& line : model.diagnostics.assignments) {
    reorder(order, line);
  }
  for (SampledRow& row : fit.sample) {
    reorder(order, row.probabilities);
  }
  const auto renumbered = [&order](std::size_t number) {
    const auto found = std::ranges::find(order, number - 1);
    return found == order.end() ? number : static_cast<std::size_t>(found - order.begin()) + 1;
  };
  for (Message& warning : model.warnings) {
    warning.component = renumbered(warning.component);
    if (const auto second = warning.values.find("second"); second != warning.values.end()) {
      second->second = static_cast<double>(renumbered(static_cast<std::size_t>(second->second)));
    }
  }
}

}  // namespace

void relabel(const std::vector<std::size_t>& order, Model& model) {
  for (Model& other : model.other_responses) {
    relabel(order, other);
  }
  reorder(order, model.components);
  const std::vector<double> base = model.components[0].class_coefficients;
  for (Component& component : model.components) {
    std::ranges::transform(component.class_coefficients, base, component.class_coefficients.begin(),
                           std::minus());
  }
}

Fit relabelled(Fit fit, std::vector<std::size_t> order, const std::vector<std::string>& names) {
  check_model(fit.model, "the model");
  const std::size_t k = fit.model.criteria.k;
  std::vector<std::size_t> same(k);
  std::iota(same.begin(), same.end(), 0);
  std::ranges::transform(order, order.begin(), [](std::size_t number) { return number - 1; });
  if (!order.empty() && !std::ranges::is_permutation(order, same)) {
    throw InputError(fmt::format("[[--order]] must hold each of the numbers from 1 to {} once", k));
  }
  if (!order.empty() && order != same) {
    reorder_classes(order, fit);
  }
  const std::size_t classes = fit.model.components.size();
  if (!names.empty() && (names.size() != classes || std::ranges::count(names, "") > 0 ||
                         std::set(names.begin(), names.end()).size() != classes)) {
    throw InputError(
        fmt::format("[[--names]] must give each of the {} classes a name of its own", classes));
  }
  for (std::size_t j = 0; j < names.size(); ++j) {
    fit.model.components[j].name = names[j];
  }
  return fit;
}

}  // namespace wmlr
