#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formula/plan.hpp"
#include "inference/criteria.hpp"
#include "report/classes.hpp"
#include "report/markup.hpp"

namespace wmlr::report {
namespace {

std::string rows_used(const Model& model) {
  std::string text = std::to_string(model.rows);
  if (model.sites > 1) {
    text += fmt::format(" at {} sites", model.sites);
  }
  if (model.rows_dropped > 0) {
    text += fmt::format("; {} dropped", model.rows_dropped);
  }
  std::vector<std::string> columns;
  for (const MissingCells& cells : model.missing) {
    columns.push_back(fmt::format("{} in {}", cells.rows, cells.column));
  }
  return columns.empty() ? text : fmt::format("{} (missing: {})", text, fmt::join(columns, ", "));
}

std::string groups_used(const Model& model) {
  const Specification& specification = model.specification;
  if (specification.group_scope == GroupScope::kWholeSite) {
    return fmt::format("{}, one per site", model.observations);
  }
  if (specification.group.empty()) {
    return {};
  }
  return fmt::format("{} by {}{}", model.observations, specification.group,
                     specification.group_scope == GroupScope::kLocal ? " within each site" : "");
}

std::string constraints_used(const Constraints& constraints) {
  std::vector<std::string> parts;
  if (constraints.symmetric) {
    parts.emplace_back("a symmetric pair");
  }
  if (constraints.sigma) {
    parts.push_back(fmt::format("sigma = {}", *constraints.sigma));
  } else if (constraints.equal_sigma) {
    parts.emplace_back("one sigma for all components");
  }
  if (constraints.df) {
    parts.push_back(fmt::format("df = {}", *constraints.df));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string family_used(const Model& model) {
  constexpr std::array kLinks = {"identity", "log", "logit"};
  const std::string& family = model.specification.family;
  return &family_named(family) == &normal_family()
             ? ""
             : fmt::format("{}, with the {} link", family,
                           kLinks.at(static_cast<std::size_t>(link_of(model))));
}

std::string success_level(const Model& model) {
  const auto text = std::ranges::find(model.schema.factors, model.response, &Factor::variable);
  return text == model.schema.factors.end() || text->levels.size() != 2
             ? ""
             : fmt::format("{} = {}, against {}", model.response, text->levels[1], text->levels[0]);
}

std::string components_used(const Model& model) {
  const std::optional<double> point = model.specification.point_mass;
  return fmt::format("{}{}", regressions(model),
                     point ? fmt::format(", and a point mass at {}", *point) : "");
}

std::string distance_found(const Model& model) {
  if (!model.distance) {
    return {};
  }
  const DualDistance& distance = *model.distance;
  return fmt::format("{:.3g} ({:g}% interval {:.3g} to {:.3g}); {:.3g} at the likelihood's maximum",
                     distance.estimate, 100 * model.level, distance.lower, distance.upper,
                     distance.of_likelihood_fit);
}

std::vector<Fact> setting_of(const Model& model) {
  const std::string groups = groups_used(model);
  const bool counts_weights = groups.empty() && !model.specification.row_weights.empty();
  std::vector<Fact> facts{
      {"Formula", model.specification.formula},
      {"Family", family_used(model)},
      {"Success", success_level(model)},
      {"Trials", trials_name(model.specification)},
      {"Offset", offset_name(model.specification)},
      {"Random effects", model.specification.random},
      {"Nested terms", model.specification.nested},
      {"Class formula", model.specification.class_formula},
      {"Components", components_used(model)},
      {"Constraints", constraints_used(model.constraints)},
      {"Method", std::string(to_string(model.method))},
      {"Objective", model.distance ? "the least 2-Wasserstein distance from the data" : ""},
      {"Distance", distance_found(model)},
      {"Rows", rows_used(model)},
      {"Row weights", model.specification.row_weights},
      {"Group weights", model.specification.group_weights},
      {"Survey weights", model.specification.sampling_weights},
      {"Observations", counts_weights ? fmt::format("{:.15g}", model.observations) : ""},
      {"Groups", groups},
  };
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

// What says how far the responses lie from a regression's curve.
void add_spread(const Model& model, const Component& component, std::vector<Estimate>& rows) {
  const std::optional<Uncertainty>& errors = component.uncertainty;
  const Family::Traits& family = family_named(model.specification.family).traits;
  if (family.has_scale) {
    rows.push_back({"sigma", "(sigma)", family.shape ? "Scale of the noise, σ" : "Noise level, σ",
                    component.sigma, errors ? std::optional(errors->sigma) : std::nullopt});
  }
  if (component.df) {
    rows.push_back(
        {"df", "(df)", "Degrees of freedom", *component.df, errors ? errors->df : std::nullopt});
  }
  if (component.theta) {
    rows.push_back({"theta", "(theta)", "θ, in the variance μ + μ²/θ", *component.theta,
                    errors ? errors->theta : std::nullopt});
  }
  const std::vector<std::string>& names = model.random_terms;
  for (std::size_t a = 0; a < names.size(); ++a) {
    for (std::size_t b = a; b < names.size(); ++b) {
      const std::string name = a == b ? "variance of " + names[a]
                                      : fmt::format("covariance of {} and {}", names[a], names[b]);
      rows.push_back({"random_covariance", "(" + name + ")", "Random effects: " + name,
                      component.random_covariance[a][b],
                      errors ? std::optional(errors->random_covariance[a][b]) : std::nullopt});
    }
  }
}

std::vector<Estimate> estimates_of(const Model& model, std::size_t index,
                                   const std::vector<std::vector<bool>>& absent) {
  const Component& component = model.components[index];
  const std::optional<Uncertainty>& errors = component.uncertainty;
  std::vector<Estimate> rows;
  const auto add_terms = [&](const char* kind, const std::vector<std::string>& terms,
                             const std::vector<double>& values,
                             std::vector<Spread> Uncertainty::*spreads) {
    for (std::size_t term = 0; term < terms.size(); ++term) {
      rows.push_back({kind, terms[term], terms[term], values[term]});
      if (errors) {
        rows.back().spread = (*errors.*spreads)[term];
      }
    }
  };
  if (index < regressions(model)) {
    add_terms("coefficient", model.terms, component.coefficients, &Uncertainty::coefficients);
    for (std::size_t term = 0; term < rows.size(); ++term) {
      rows[term].shared = std::ranges::count(model.shared_terms, model.terms[term]) > 0;
      rows[term].absent = absent[index][term];
    }
    add_spread(model, component, rows);
  }
  rows.push_back({"weight", "(weight)", "Weight", component.weight,
                  errors ? std::optional(errors->weight) : std::nullopt});
  rows.push_back({"size", "(effective rows)", "Effective rows", component.effective_rows});
  if (component.effective_groups) {
    rows.push_back({"size", "(effective groups)", "Effective groups", *component.effective_groups});
  }
  if (index > 0) {
    add_terms("class", model.class_terms, component.class_coefficients,
              &Uncertainty::class_coefficients);
  }
  return rows;
}

// The columns of the table of k.
std::vector<Fact> columns_of(const Criteria& criteria) {
  std::vector<Fact> columns = {
      {"k", std::to_string(criteria.k)},
      {"Parameters", std::to_string(criteria.parameters)},
      {"Log-likelihood", two_decimals(criteria.log_likelihood)},
      {"AIC", two_decimals(criteria.aic)},
      {"BIC", two_decimals(criteria.bic)},
      {"ICL", two_decimals(criteria.icl)},
      {"Entropy", two_decimals(criteria.entropy)},
  };
  if (criteria.score) {
    columns.push_back({"Score", two_decimals(*criteria.score)});
  }
  return columns;
}

CriteriaRow criteria_row(const Model& model, const Criteria& criteria) {
  CriteriaRow row;
  std::ranges::transform(columns_of(criteria), std::back_inserter(row.cells), &Fact::text);
  if (model.selection.size() > 1 && criteria.k == regressions(model)) {
    row.marks.emplace_back("chosen");
  }
  if (criteria.degenerate) {
    row.marks.emplace_back("degenerate");
  }
  return row;
}

const char* error_source(const Model& model) {
  if (!model.components[0].uncertainty) {
    return model.distance ? "none: the likelihood's errors do not hold at this minimum" : "none";
  }
  return model.covariance == Covariance::kSandwich ? "from the sandwich estimator"
                                                   : "from the observed information";
}

std::vector<Fact> course_of(const Model& model) {
  const SearchSummary& search = model.search;
  std::vector<Fact> facts{{"Std. errors", error_source(model)}};
  if (search.starts > 0) {
    facts.push_back(
        {"Starts",
         fmt::format("{} of {} reached this optimum{}", search.reached, search.starts,
                     search.failed > 0 ? fmt::format("; {} failed", search.failed) : "")});
  }
  for (const Rival& rival : search.rivals) {
    facts.push_back({&rival == search.rivals.data() ? "Rivals" : "",
                     fmt::format("log-likelihood {:.2f}{}, from {}", rival.log_likelihood,
                                 rival.score ? fmt::format(" and score {:.2f}", *rival.score) : "",
                                 counted(rival.starts, "start"))});
  }
  facts.push_back({model.converged ? "Converged" : "Not converged",
                   model.termination.empty() ? "no reason was recorded" : model.termination});
  facts.push_back(
      {"Rounds", fmt::format("{}, with {} numbers from each site in all",
                             model.communication.rounds, model.communication.values_per_site)});
  return facts;
}

// A noise level or weight of 0 lies on the edge of its range, where the test does not hold.
WaldTest test_against_zero(const Estimate& estimate) {
  const bool unbounded = estimate.kind == "coefficient" || estimate.kind == "class";
  return {estimate.value, unbounded && estimate.spread ? estimate.spread->std_error : NAN};
}

}  // namespace

double Estimate::z() const { return test_against_zero(*this).z; }
double Estimate::p_value() const { return test_against_zero(*this).p; }

EstimateText Estimate::text() const {
  if (absent) {
    return {"absent"};
  }
  if (!spread) {
    return {kind == "size" ? fmt::format("{:.1f}", value) : significant(value)};
  }
  const double error = spread->std_error;
  if (error == 0 || !std::isfinite(error)) {
    return {significant(value), error == 0 ? "fixed" : significant(error)};
  }
  const auto tested = [](double x) { return std::isnan(x) ? "" : fmt::format("{:.3f}", x); };
  return {significant(value, error),         significant(error), significant(spread->lower, error),
          significant(spread->upper, error), tested(z()),        tested(p_value())};
}

Summary summarize(const Model& model) {
  Summary summary{setting_of(model), {}, {}, {}, course_of(model)};
  const auto absent = absent_terms(model);
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    summary.components.push_back(estimates_of(model, index, absent));
    summary.component_names.push_back(component_name(model, index));
  }
  std::ranges::transform(columns_of(model.criteria), std::back_inserter(summary.criteria_headings),
                         &Fact::name);
  for (const Criteria& criteria :
       model.selection.empty() ? std::vector{model.criteria} : model.selection) {
    summary.criteria.push_back(criteria_row(model, criteria));
  }
  return summary;
}

}  // namespace wmlr::report
