#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/criteria.hpp"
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
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<Fact> setting_of(const Model& model) {
  const std::string groups = groups_used(model);
  const bool counts_weights = groups.empty() && !model.specification.row_weights.empty();
  std::vector<Fact> facts{
      {"Formula", model.specification.formula},
      {"Class formula", model.specification.class_formula},
      {"Components", std::to_string(model.components.size())},
      {"Constraints", constraints_used(model.constraints)},
      {"Method", std::string(to_string(model.method))},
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

std::vector<Estimate> estimates_of(const Model& model, std::size_t index) {
  const Component& component = model.components[index];
  const auto spread = [&](Spread Uncertainty::*member) {
    return component.uncertainty ? std::optional(*component.uncertainty.*member) : std::nullopt;
  };
  std::vector<Estimate> rows;
  const auto add_terms = [&](const char* kind, const std::vector<std::string>& terms,
                             const std::vector<double>& values,
                             std::vector<Spread> Uncertainty::*spreads) {
    for (std::size_t term = 0; term < terms.size(); ++term) {
      rows.push_back({kind, terms[term], terms[term], values[term]});
      if (component.uncertainty) {
        rows.back().spread = (*component.uncertainty.*spreads)[term];
      }
    }
  };
  add_terms("coefficient", model.terms, component.coefficients, &Uncertainty::coefficients);
  for (Estimate& row : rows) {
    row.shared = std::ranges::count(model.shared_terms, row.term) > 0;
  }
  rows.push_back(
      {"sigma", "(sigma)", "Noise level, σ", component.sigma, spread(&Uncertainty::sigma)});
  rows.push_back({"weight", "(weight)", "Weight", component.weight, spread(&Uncertainty::weight)});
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
  if (model.selection.size() > 1 && criteria.k == model.components.size()) {
    row.marks.emplace_back("chosen");
  }
  if (criteria.degenerate) {
    row.marks.emplace_back("degenerate");
  }
  return row;
}

const char* error_source(const Model& model) {
  if (!model.components[0].uncertainty) {
    return "none";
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
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    summary.components.push_back(estimates_of(model, index));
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
