#include "present/classes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analyse/predict/class_at_row.hpp"
#include "model/formula/plan.hpp"
#include "model/terms.hpp"

namespace wmlr::report {

Link link_of(const Model& model) { return family_of(model.specification).traits.link; }

std::string link_name(const Model& model) {
  constexpr std::array kLinks = {"identity", "log", "logit"};
  if (const std::string& family = model.specification.family; link_of(model) == Link::kThresholds) {
    return family.substr(family.find('-') + 1);
  }
  return kLinks.at(static_cast<std::size_t>(link_of(model)));
}

Fit response_fit(const Model& model, const std::vector<SampledRow>& sample, std::size_t index) {
  Fit fit{response_model(model, index), {}};
  for (const SampledRow& row : sample) {
    if (row.response_index == index) fit.sample.emplace_back(row).response_index = 0;
  }
  return fit;
}

std::string level_name(const Model& model) {
  const Specification& roles = model.specification;
  const Link link = link_of(model);
  std::string name = model.response;
  if (const auto text = std::ranges::find(model.schema.factors, name, &Factor::variable);
      text != model.schema.factors.end() && !text->levels.empty() && roles.levels.empty()) {
    name += " = " + text->levels.back();
  }
  if (const std::string trials = trials_name(roles); !trials.empty()) {
    name += trials.find(" + ") == std::string::npos ? " / " + trials : " / (" + trials + ")";
  }
  const std::string offset = offset_name(roles);
  if (offset.empty()) return name;
  if (link == Link::kLogit || link == Link::kThresholds)
    return fmt::format("{}, at {} = 0", name, offset);
  return link == Link::kLog ? fmt::format("{} / exp({})", name, offset)
                            : fmt::format("{} − {}", name, offset);
}

std::size_t regressions(const Model& model) {
  const std::vector<Component>& all = model.components;
  return all.size() - (!all.empty() && all.back().point_mass ? 1 : 0);
}

std::string component_name(const Model& model, std::size_t index) {
  const Component& component = model.components[index];
  return fmt::format(
      "Component {}{}{}", index + 1, component.name.empty() ? "" : ": " + component.name,
      component.point_mass ? fmt::format(" (always {})", *component.point_mass) : "");
}

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share,
                     std::min(share, 1 - share) < 0.01 && share < 1 ? 1 : 0);
}

std::string legend_label(const Model& model, std::size_t index) {
  return model.components.size() == 1
             ? "The fit"
             : component_name(model, index) + ", " + percent(model.components[index].weight);
}

std::vector<std::vector<bool>> absent_terms(const Model& model) {
  std::vector absent(regressions(model), std::vector<bool>(model.terms.size()));
  if (model.specification.nested.empty()) return absent;
  const std::vector<NestedTerm> nested = expand_terms(model.specification, model.schema).nested;
  for (std::size_t term = 0; term < model.terms.size(); ++term) {
    if (std::ranges::count(nested, model.terms[term], &NestedTerm::name) == 0) continue;
    for (std::size_t j = 0; j < absent.size(); ++j) {
      absent[j][term] = std::ranges::none_of(nested, [&](const NestedTerm& entry) {
        return entry.name == model.terms[term] && std::ranges::count(entry.components, j) > 0;
      });
    }
  }
  return absent;
}

ClassLaws::ClassLaws(const Model& model)
    : model_(model),
      family_(family_of(model.specification)),
      formulas_(parameter_formulas_of(model)) {
  if (&family_named(model.specification.family) != &normal_family()) return;
  for (const std::string& name : model.random_terms) {
    const auto term = std::ranges::find(model.terms, name);
    if (name == kInterceptTerm) {
      random_terms_.emplace_back();
    } else if (term != model.terms.end()) {
      random_terms_.emplace_back(term - model.terms.begin());
    }
  }
}

Conditional ClassLaws::at(std::size_t j, const SampledRow& row) const {
  const Component& component = model_.components[j];
  const double eta = std::inner_product(row.terms.begin(), row.terms.end(),
                                        component.coefficients.begin(), row.offset);
  Conditional law = law_of(family_, component, eta, family_.has_trials() ? row.trials : 1);
  for (const ParameterTerms& formula : formulas_) {
    if (const std::vector<double>& terms = terms_for(formula.name, row); !terms.empty()) {
      const std::vector<double>& coefficients = coefficients_for(formula.name, component);
      family_.set_by_link(formula.own,
                          std::inner_product(terms.begin(), terms.end(), coefficients.begin(), 0.0),
                          law);
    }
  }
  law.censored = family_.has_events() && row.trials == 0;
  const auto z = [&](std::size_t a) { return random_terms_[a] ? row.terms[*random_terms_[a]] : 1; };
  double variance = 0;
  for (std::size_t a = 0; a < random_terms_.size() && has_whole_spread(); ++a) {
    for (std::size_t b = 0; b < random_terms_.size(); ++b) {
      variance += z(a) * component.random_covariance[a][b] * z(b);
    }
  }
  law.sigma = std::hypot(law.sigma, std::sqrt(std::max(variance, 0.0)));
  return law;
}

}  // namespace wmlr::report
