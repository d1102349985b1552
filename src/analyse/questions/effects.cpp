#include "analyse/questions/effects.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/terms.hpp"
#include "wmlr/error.hpp"

namespace wmlr::report {
namespace {

// A model that was made by hand need not have the terms of its formula.
std::vector<TermAxis> axes_of(const Model& model) {
  try {
    const auto layout = make_layout(model.specification, model.schema);
    std::vector<std::string> names = layout->terms.predictors;
    names.insert(names.begin(), layout->terms.intercept ? 1 : 0, kInterceptTerm);
    return names == model.terms ? TermAxis::all_of(layout) : std::vector<TermAxis>();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

std::vector<std::string> Effect::levels() const {
  if (is_binary) return {"0", "1"};
  return axis ? axis->levels() : std::vector<std::string>();
}

double Effect::position(const std::vector<double>& terms) const {
  return axis ? axis->position(terms) : terms[moved[0]];
}

std::vector<double> Effect::terms_at(double position, const std::vector<double>& means) const {
  if (axis) return axis->terms_at(position, means);
  std::vector<double> terms = means;
  terms[moved[0]] = position;
  return terms;
}

std::array<double, 2> Effect::span(const Diagnostics& sums) const {
  if (axis) return axis->span(sums.term_means, sums.term_deviations);
  const double mean = sums.term_means[moved[0]];
  const double reach = 2 * sums.term_deviations[moved[0]];
  return {mean - reach, mean + reach};
}

double influence(const Model& model, std::size_t term) {
  const std::vector<double>& deviations = model.diagnostics.term_deviations;
  double slope = 0;
  for (const Component& component : model.components) {
    slope += component.weight * std::abs(component.coefficients[term]);
  }
  return deviations.empty() || !std::isfinite(slope) ? 0 : slope * deviations[term];
}

std::vector<Effect> effects(const Model& model) {
  std::vector<Effect> found;
  std::vector<bool> covered(model.terms.size());
  for (TermAxis& axis : axes_of(model)) {
    for (const std::size_t term : axis.moved()) covered[term] = true;
    found.push_back({axis.name(), axis.moved(), std::move(axis)});
  }
  for (std::size_t term = 0; term < model.terms.size(); ++term) {
    if (!covered[term] && model.terms[term] != kInterceptTerm) {
      found.push_back({model.terms[term], {term}});
    }
  }
  // A term has the variance m (1 − m) about its mean m if it is always 0 or 1.
  for (Effect& effect : found) {
    const Diagnostics& sums = model.diagnostics;
    if (effect.levels().empty() && !sums.term_means.empty()) {
      const double mean = effect.position(sums.term_means);
      effect.is_binary = std::ranges::any_of(effect.moved, [&](std::size_t term) {
        return model.terms[term] == effect.name &&
               std::abs(std::pow(sums.term_deviations[term], 2) / (mean * (1 - mean)) - 1) < 1e-9;
      });
    }
  }
  std::ranges::stable_sort(found, std::greater<>(), [&](const Effect& effect) {
    double squares = 0;
    for (const std::size_t term : effect.moved) squares += std::pow(influence(model, term), 2);
    return squares;
  });
  return found;
}

}  // namespace wmlr::report
