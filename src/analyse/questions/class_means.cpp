#include "analyse/questions/class_means.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "estimate/inference/student.hpp"

namespace wmlr {

ClassMeans::ClassMeans(const Model& model, RecordedLaw law)
    : model_(model), law_(std::move(law)), covariances_(Covariances::of(model)) {
  for (std::size_t term = 1; term < model.sigma_terms.size(); ++term) {
    const auto same = std::ranges::find(model.terms, model.sigma_terms[term]);
    if (same != model.terms.end()) {
      sigma_places_.push_back(static_cast<std::size_t>(same - model.terms.begin()));
    }
  }
}

std::vector<double> ClassMeans::sigma_terms_at(const std::vector<double>& terms) const {
  if (model_.sigma_terms.empty() || holds_sigma()) {
    return {};
  }
  std::vector<double> values{1};
  for (const std::size_t place : sigma_places_) {
    values.push_back(terms[place]);
  }
  return values;
}

Conditional ClassMeans::law_at(std::size_t j, const std::vector<double>& terms) const {
  const Component& component = model_.components[j];
  const auto line = [](const std::vector<double>& values, const std::vector<double>& coefficients) {
    return std::inner_product(values.begin(), values.end(), coefficients.begin(), 0.0);
  };
  const std::vector<double> of_sigma = sigma_terms_at(terms);
  return law_of(law_.family(), component, line(terms, component.coefficients), 1,
                of_sigma.empty() ? std::nullopt
                                 : std::optional(line(of_sigma, component.sigma_coefficients)));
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
  const Family::Traits& family = law_.family().traits;
  const double of_eta = slope_in(moved.eta, family.has_sigma ? at.sigma : 1);
  const auto relative = [&](double& parameter, double unit) {
    const double ratio = slope_in(parameter, unit) / of_eta;
    return std::isfinite(ratio) ? ratio : 0;
  };
  std::vector<double> all = terms;
  const std::vector<double> of_sigma = sigma_terms_at(terms);
  const double in_sigma = family.has_sigma ? relative(moved.sigma, at.sigma) : 0;
  all.insert(all.end(), family.has_sigma ? 1 : 0, of_sigma.empty() ? in_sigma : 0);
  for (std::size_t s = 0; s < family.shapes.size(); ++s) {
    const Link link = family.shapes[s].link;
    all.push_back(relative(moved.shapes[s], link_slope(link, at.shapes[s])));
  }
  for (const double term : of_sigma) {
    all.push_back(in_sigma * at.sigma * term);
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
