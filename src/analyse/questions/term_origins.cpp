#include "analyse/questions/term_origins.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/families/family.hpp"
#include "model/formula/formula_tokens.hpp"
#include "model/formula/layout.hpp"

namespace wmlr {

namespace {

TermOrigin origin_of(const Layout& layout, std::size_t column) {
  TermOrigin origin;
  for (const Multiplicand& part : layout.columns[column].product) {
    const Variable& variable = layout.plan->variables[part.variable];
    origin.variables.push_back(variable.name);
    const bool bare = variable.columns == std::vector{variable.name};
    origin.written += origin.written.empty() ? "" : ":";
    origin.written += bare ? formula_name(variable.name) : variable.name;
    origin.columns.insert(origin.columns.end(), variable.columns.begin(), variable.columns.end());
  }
  origin.formula_term = fmt::format("{}", fmt::join(origin.variables, ":"));
  return origin;
}

// As the chance of an extra zero does, or a log-normal's σ, or any parameter before a limit.
bool moves_mean(const Model& model, const ParameterTerms& formula) {
  const Family& family = family_of(model.specification);
  const Conditional at = law_of(family, model.components[0], 0, 1);
  Conditional moved = at;
  family.own_value(formula.own, moved) /= 2;
  return !Measurement::of(model.specification).exact() || family.mean(moved) != family.mean(at);
}

}  // namespace

TermOrigins::TermOrigins(const Model& model) {
  const auto layout = make_layout(model.specification, model.schema);
  const std::size_t predictors = layout->terms.predictors.size();
  const TermOrigin intercept{kInterceptTerm, {}, {}};
  terms.assign(layout->terms.intercept ? 1 : 0, intercept);
  class_terms.assign(model.class_terms.empty() ? 0 : 1, intercept);
  for (std::size_t column = 0; column < predictors + layout->terms.class_covariates.size();
       ++column) {
    (column < predictors ? terms : class_terms).push_back(origin_of(*layout, column));
  }
  for (const ParameterTerms& formula : layout->terms.formulas) {
    const std::size_t first = Dimensions::of(layout->terms).first_parameter_term() + formula.first;
    for (std::size_t term = 0; term < formula.columns.size() && moves_mean(model, formula);
         ++term) {
      parameter_terms[formula.name].push_back(origin_of(*layout, first + term));
    }
  }
}

}  // namespace wmlr
