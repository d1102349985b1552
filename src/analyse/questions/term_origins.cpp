#include "analyse/questions/term_origins.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/formula/formula_tokens.hpp"
#include "model/formula/layout.hpp"

namespace wmlr {

TermOrigins::TermOrigins(const Model& model) {
  const auto layout = make_layout(model.specification, model.schema);
  const std::size_t predictors = layout->terms.predictors.size();
  const TermOrigin intercept{kInterceptTerm, {}, {}};
  terms.assign(layout->terms.intercept ? 1 : 0, intercept);
  class_terms.assign(model.class_terms.empty() ? 0 : 1, intercept);
  for (std::size_t column = 0; column < predictors + layout->terms.class_covariates.size();
       ++column) {
    TermOrigin& origin = (column < predictors ? terms : class_terms).emplace_back();
    for (const Multiplicand& part : layout->columns[column].product) {
      const Variable& variable = layout->plan->variables[part.variable];
      origin.variables.push_back(variable.name);
      const bool bare = variable.columns == std::vector{variable.name};
      origin.written += origin.written.empty() ? "" : ":";
      origin.written += bare ? formula_name(variable.name) : variable.name;
      origin.columns.insert(origin.columns.end(), variable.columns.begin(), variable.columns.end());
    }
    origin.formula_term = fmt::format("{}", fmt::join(origin.variables, ":"));
  }
}

}  // namespace wmlr
