#include "estimate/session/outline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "engine/sites/agreement.hpp"
#include "estimate/optimize/basis.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

void count_rows(const Description& site, Model& model) {
  model.rows += site.rows;
  model.rows_dropped += site.rows_dropped;
  for (const MissingCells& cells : site.missing) {
    const auto known =
        std::find_if(model.missing.begin(), model.missing.end(),
                     [&cells](const MissingCells& other) { return other.column == cells.column; });
    if (known == model.missing.end()) {
      model.missing.push_back(cells);
    } else {
      known->rows += cells.rows;
    }
  }
}

// The numbers in a description: its counts of rows, by level and by missing column too.
std::size_t values_in(const Description& site) {
  std::size_t values = 2 + site.missing.size();
  for (const VariableDescription& variable : site.variables) {
    values += variable.level_rows.size();
  }
  return values;
}

// A table in a thousand parts has the same fault in each. So only the first few of the warnings
// that differ in nothing but their place are kept, and the last of those counts the rest.
std::vector<Message> warnings_of(const std::vector<Description>& sites) {
  constexpr std::size_t kMostAlike = 3;
  struct Kind {
    Message placeless;
    std::size_t count = 0;
    std::size_t last_kept = 0;
  };
  std::vector<Kind> kinds;
  std::vector<Message> kept;
  for (const Description& site : sites) {
    for (const Message& warning : site.warnings) {
      Message placeless = warning;
      placeless.place.clear();
      const auto known = std::ranges::find(kinds, placeless, &Kind::placeless);
      Kind& kind = known != kinds.end() ? *known : kinds.emplace_back(Kind{std::move(placeless)});
      if (++kind.count <= kMostAlike || warning.place.empty()) {
        kind.last_kept = kept.size();
        kept.push_back(warning);
      }
    }
  }
  for (const Kind& kind : kinds) {
    if (std::string& place = kept[kind.last_kept].place;
        kind.count > kMostAlike && !place.empty()) {
      place += fmt::format(", and {} more", kind.count - kMostAlike);
    }
  }
  return kept;
}

}  // namespace

// Known classes only start the fit, so new rows need not have them.
void record_specification(const Specification& specification, Model& model) {
  model.specification = specification;
  model.specification.start_classes.clear();
  for (Specification& other : model.specification.other_responses) {
    other.start_classes.clear();
  }
}

void outline_model(const Specification& specification, const Schema& schema,
                   const FitOptions& options, const Terms& terms, Model& model) {
  model.method = options.method;
  model.objective = options.objective;
  record_specification(specification, model);
  model.schema = schema;
  const auto plan = make_plan(model.specification, schema.dot_columns);
  std::erase_if(model.schema.factors, [&plan](const Factor& factor) {
    return std::ranges::none_of(plan->used, [&](std::size_t used) {
      return plan->variables[used].name == factor.variable;
    });
  });
  model.constraints = options.constraints;
  model.covariance = options.covariance;
  model.level = options.level;
  model.response = terms.response;
  model.terms = term_names(terms.predictors, terms.intercept);
  for (const Term& bend : plan->bends.terms) {
    model.bend_terms += plan->variables[bend[0]].expansion->width();
  }
  model.shared_terms = terms.shared;
  model.class_terms = term_names(terms.class_covariates, !terms.class_covariates.empty());
  model.sigma_terms.clear();
  model.parameter_terms.clear();
  for (const ParameterTerms& formula : terms.formulas) {
    terms_for(formula.name, model) = term_names(formula.columns, true);
  }
  model.random_terms = term_names(terms.effects, terms.random_intercept);
}

void record_sites(const Specification& specification, const std::vector<Description>& sites,
                  Model& model) {
  model.sites = sites.size();
  model.communication.rounds = 1;
  for (const Description& site : sites) {
    count_rows(site, model);
    model.communication.values_per_site =
        std::max(model.communication.values_per_site, values_in(site));
  }
  std::ranges::move(warnings_of(sites), std::back_inserter(model.warnings));
  for (Message& warning : pooled_warnings(specification, sites)) {
    model.warnings.push_back(std::move(warning));
  }
  if (std::ranges::count(model.missing, specification.start_classes, &MissingCells::column) > 0) {
    throw InputError(
        "[[--start-classes]] needs a class in every row; dropping the rows without one would "
        "change the fit");
  }
  if (model.rows_dropped > 0) {
    std::vector<std::string> causes;
    for (const MissingCells& cells : model.missing) {
      causes.push_back(fmt::format("{} in '{}'", cells.rows, cells.column));
    }
    model.warnings.push_back({"dropped-rows",
                              {.values = {{"count", model.rows_dropped}},
                               .detail = fmt::format("{}", fmt::join(causes, ", "))}});
  }
}

}  // namespace wmlr
