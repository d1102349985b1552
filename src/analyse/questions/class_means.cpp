#include "analyse/questions/class_means.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "estimate/inference/student.hpp"

namespace wmlr {

ClassMeans::ClassMeans(const Model& model, RecordedLaw law)
    : model_(model), law_(std::move(law)), covariances_(Covariances::of(model)) {
  for (const ParameterTerms& terms : parameter_formulas_of(model)) {
    Formula& formula = formulas_.emplace_back(Formula{terms, {}});
    for (const std::string& column : terms.columns) {
      if (const auto same = std::ranges::find(model.terms, column); same != model.terms.end()) {
        formula.places.push_back(static_cast<std::size_t>(same - model.terms.begin()));
      }
    }
  }
}

std::vector<std::string> ClassMeans::held() const {
  std::vector<std::string> names;
  for (const Formula& formula : formulas_) {
    names.insert(names.end(), formula.is_held() ? 1 : 0, formula.terms.name);
  }
  return names;
}

Conditional ClassMeans::law_at(std::size_t j, const std::vector<double>& terms) const {
  const Component& component = model_.components[j];
  Conditional at = law_of(
      law_.family(), component,
      std::inner_product(terms.begin(), terms.end(), component.coefficients.begin(), 0.0), 1);
  for (const Formula& formula : formulas_) {
    if (!formula.is_held()) {
      auto coefficient = coefficients_for(formula.terms.name, component).begin();
      double link = *coefficient;
      for (const std::size_t place : formula.places) {
        link += *++coefficient * terms[place];
      }
      law_.family().set_by_link(formula.terms.own, link, at);
    }
  }
  return at;
}

double ClassMeans::at(std::size_t j, const std::vector<double>& terms) const {
  return law_.mean(law_at(j, terms));
}

// The mean's derivative in each of the class's parameters, over that in η. They are in the order of
// parameters_of(). Where the mean is flat in η, as it is far beyond a limit, only the line counts.
std::vector<double> ClassMeans::slopes(const Conditional& at,
                                       const std::vector<double>& terms) const {
  constexpr double kStep = 1e-4;
  Conditional moved = at;
  const auto slope_in = [&](double& parameter, double unit) {
    const double value = std::exchange(parameter, parameter + kStep * unit);
    const double above = law_.mean(moved);
    parameter = value - kStep * unit;
    const double below = law_.mean(moved);
    parameter = value;
    return (above - below) / (2 * kStep * unit);
  };
  const Family& family = law_.family();
  const double of_eta = slope_in(moved.eta, family.traits.has_sigma ? at.sigma : 1);
  const auto per_link = [&](std::size_t a) {
    return link_slope(family.own_link(a), family.own_value(a, moved));
  };
  std::vector<double> all = terms;
  for (std::size_t a = 0; a < family.own_parameters(); ++a) {
    const double ratio = slope_in(family.own_value(a, moved), per_link(a)) / of_eta;
    all.push_back(std::isfinite(ratio) ? ratio : 0);
  }
  for (const Formula& formula : formulas_) {
    if (formula.is_held()) {
      all.insert(all.end(), 1 + formula.terms.columns.size(), 0);
      continue;
    }
    const std::size_t a = formula.terms.own;
    const double in_link = std::exchange(all[terms.size() + a], 0) * per_link(a);
    all.push_back(in_link);
    for (const std::size_t place : formula.places) {
      all.push_back(in_link * terms[place]);
    }
  }
  return all;
}

// A term that was left out as redundant, and a shape on its bound, are held where they are.
std::pair<double, double> ClassMeans::band(std::size_t j, const std::vector<double>& terms,
                                           double level) const {
  if (!covariances_) {
    return {NAN, NAN};
  }
  Conditional at = law_at(j, terms);
  LinearForm form;
  for (std::size_t place = covariances_->first_of(j); const double slope : slopes(at, terms)) {
    const Parameter& parameter = covariances_->parameters()[place];
    const bool held = std::isnan(covariances_->at(place, place)) &&
                      (parameter.value == 0 || !parameter.is_coefficient());
    if (slope != 0 && !held) {
      form.weights[place] = slope;
    }
    ++place;
  }
  const double reach =
      wald_reach(level, covariances_->degrees(form)) * std::sqrt(covariances_->between(form, form));
  if (std::isnan(reach)) {
    return {NAN, NAN};
  }
  at.eta -= reach;
  const double lower = law_.mean(at);
  at.eta += 2 * reach;
  return {lower, law_.mean(at)};
}

}  // namespace wmlr
