#include "present/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analyse/questions/finding.hpp"
#include "estimate/inference/criteria.hpp"
#include "estimate/inference/student.hpp"
#include "model/file/parameters.hpp"
#include "model/formula/plan.hpp"
#include "present/classes.hpp"
#include "present/first_part.hpp"
#include "present/markup.hpp"
#include "present/tables.hpp"

namespace wmlr::report {
namespace {

std::string rows_used(const Model& model) {
  std::string text = (model.privacy ? "about " : "") + std::to_string(model.rows);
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
  return fmt::format("{}{} by {}{}", model.privacy ? "about " : "", model.observations,
                     specification.group,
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
  if (constraints.equal_shape) {
    parts.emplace_back("one shape for all components");
  }
  if (constraints.random_covariance != RandomCovariance::kEach) {
    parts.emplace_back(constraints.random_covariance == RandomCovariance::kCommon
                           ? "one covariance of the random effects"
                           : "proportional covariances of the random effects");
  }
  if (constraints.df) {
    parts.push_back(fmt::format("df = {}", *constraints.df));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string family_used(const Model& model) {
  const std::string& family = model.specification.family;
  if (link_of(model) == Link::kThresholds) {
    return family + ": P(y ≤ level j) = F(threshold j − line), where threshold 1 is 0";
  }
  return &family_named(family) == &normal_family()
             ? ""
             : fmt::format("{}{}, with the {} link",
                           model.specification.zero_inflated ? "zero-inflated " : "", family,
                           link_name(model));
}

std::string measurement_used(const Specification& specification) {
  std::vector<std::string> parts;
  if (const Interval scale = scale_of(specification); scale != kScaleOfShares) {
    parts.push_back(fmt::format("on a scale from {} to {}", scale.low, scale.high));
  }
  if (specification.rounded_to > 0) {
    parts.push_back(fmt::format("rounded to {}", *specification.rounded_to));
  }
  if (specification.lower_limit) {
    parts.push_back(fmt::format("lower limit {}", *specification.lower_limit));
  }
  if (specification.upper_limit) {
    parts.push_back(fmt::format("upper limit {}", *specification.upper_limit));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string success_level(const Model& model) {
  const auto text = std::ranges::find(model.schema.factors, model.response, &Factor::variable);
  return text == model.schema.factors.end() || text->levels.size() != 2 ||
                 !model.specification.levels.empty()
             ? ""
             : fmt::format("{} = {}, against {}", model.response, text->levels[1], text->levels[0]);
}

std::string components_used(const Model& model) {
  const std::optional<double> point = model.specification.point_mass;
  return fmt::format("{}{}", regressions(model),
                     point ? fmt::format(", and a point mass at {}", *point) : "");
}

std::string privacy_spent(const Model& model) {
  if (!model.privacy) {
    return {};
  }
  const bool hidden = std::ranges::count(model.warnings, "no-private-classes", &Message::code) > 0;
  return fmt::format(
      "epsilon {:g} and delta {:g}, for each {}{}{}", model.privacy->epsilon, model.privacy->delta,
      model.specification.group.empty() ? "row" : "group",
      hidden ? "; this budget shows no more than one class" : "",
      "; no shape was tried, so skew or a curve may move a line or pass for a class");
}

std::string agents_asked(const Model& model) {
  if (!model.participation) {
    return {};
  }
  return fmt::format("{:g}% of the {} in each round", 100 * *model.participation,
                     model.sites > 1                     ? "sites"
                     : model.specification.group.empty() ? "rows"
                                                         : "groups");
}

std::string distance_found(const Model& model) {
  if (!model.distance) {
    return {};
  }
  const DualDistance& distance = *model.distance;
  return fmt::format(
      "{:.3g} or more (at least {:.3g}, with {:g}% confidence){}; {:.3g} at the likelihood's "
      "maximum",
      distance.estimate, distance.lower, 100 * model.level,
      distance.estimate == 0 ? ", which does not show that the model is right" : "",
      distance.of_likelihood_fit);
}

std::vector<Fact> facts_of_response(const Model& model) {
  std::vector<std::string> formulas;
  for (const auto& [name, text] : model.specification.parameter_formulas) {
    formulas.push_back(fmt::format("{} {}", name, text));
  }
  return {
      {"Formula", model.specification.formula},
      {"Family", family_used(model)},
      {"Response", measurement_used(model.specification)},
      {"Success", success_level(model)},
      {"Levels", fmt::format("{}", fmt::join(model.specification.levels, " < "))},
      {"Trials", trials_name(model.specification)},
      {"Offset", offset_name(model.specification)},
      {"Bends", model.specification.bends},
      {"Sigma formula", model.specification.sigma_formula},
      {"Other formulas", fmt::format("{}", fmt::join(formulas, "; "))},
      {"Random effects", model.specification.random},
      {"Serial noise",
       model.specification.serial.empty() ? "" : "along " + model.specification.serial},
      {"Nested terms", model.specification.nested},
  };
}

std::vector<Fact> facts_of_responses(const Model& model) {
  if (model.other_responses.empty()) return facts_of_response(model);
  const auto plan = make_plan(model.specification, model.schema.dot_columns);
  std::vector<Fact> facts;
  for (std::size_t index = 0; index < plan->responses.size(); ++index) {
    std::ranges::move(facts_of_response(response_model(model, index)), std::back_inserter(facts));
    if (index < model.response_rows.size()) {
      facts.push_back(
          {"Observed in",
           fmt::format("{:.0f} {}", model.response_rows[index],
                       plan->responses[index].per_group ? "groups, once in each" : "rows")});
    }
  }
  return facts;
}

std::vector<Fact> setting_of(const Model& model) {
  const std::string groups = groups_used(model);
  const bool counts_weights = groups.empty() && !model.specification.row_weights.empty();
  std::vector<Fact> facts{
      {"Class formula", model.specification.class_formula},
      {"Components", components_used(model)},
      {"Chosen by", model.selection.size() > 1 ? chooser_name(model.criterion) : ""},
      {"Constraints", constraints_used(model.constraints)},
      {"Method", std::string(to_string(model.method))},
      {"Objective", model.distance ? "the least 2-Wasserstein distance from the data" : ""},
      {"Distance", distance_found(model)},
      {"Privacy", privacy_spent(model)},
      {"Asked", agents_asked(model)},
      {"Rows", rows_used(model)},
      {"Row weights", model.specification.row_weights},
      {"Group weights", model.specification.group_weights},
      {"Survey weights", model.specification.sampling_weights},
      {"Observations", counts_weights ? fmt::format("{:.15g}", model.observations) : ""},
      {"Groups", groups},
  };
  std::ranges::move(facts_of_responses(model), std::inserter(facts, facts.begin()));
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

std::string title_of(const Parameter& parameter, const Family& family) {
  const std::string& kind = parameter.kind;
  if (kind == "sigma") return &family == &t_family() ? "Scale of the noise, σ" : "Noise level, σ";
  for (const ShapeParameter& own : family.traits.shapes) {
    if (kind == own.name) return own.title;
  }
  if (kind == "log_sigma")
    return "log σ" + parameter.term.substr(parameter.term.find(':'),
                                           parameter.term.size() - parameter.term.find(':') - 1);
  if (parameter.is_of_formula()) return parameter.term.substr(1, parameter.term.size() - 2);
  if (kind == "weight") return "Weight";
  if (kind != "random_covariance") return parameter.term;
  return "Random effects: " + parameter.term.substr(1, parameter.term.size() - 2);
}

std::string error_source(const Model& model) {
  if (const auto& bootstrap = model.bootstrap) {
    return fmt::format(
        "from {} bootstrap refits, {} of them relabelled; percentile intervals, and Wald's "
        "p-values",
        bootstrap->replicates, bootstrap->relabelled);
  }
  if (!model.components[0].uncertainty) {
    return model.distance ? "none: the likelihood's errors do not hold at this minimum" : "none";
  }
  if (model.privacy) {
    return "from the model, with the noise of the private sums";
  }
  switch (model.covariance) {
    case Covariance::kSandwich:
      return "from the sandwich estimator";
    case Covariance::kAdjusted:
      return "from the observed information, adjusted for degrees of freedom; t intervals";
    case Covariance::kRobust:
      return fmt::format(
          "robust to {}: the larger of the model's and the sandwich's; t intervals",
          has_groups(model.specification) ? "dependence within groups" : "uneven noise");
    default:
      return "from the observed information";
  }
}

std::vector<Fact> course_of(const Model& model, const OptionStyle& style) {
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
                   model.termination == Message() ? "no reason was recorded"
                                                  : to_string(model.termination, style)});
  const auto& [rounds, values] = model.communication;
  facts.push_back(
      {"Rounds", model.sites > 1
                     ? fmt::format("{}, with {} numbers from each site in all", rounds, values)
                     : std::to_string(rounds)});
  return facts;
}

}  // namespace

// A noise level or weight of 0 lies on the edge of its range, where the test does not hold.
double Estimate::z() const {
  const bool unbounded = Parameter{kind, term}.is_coefficient();
  return unbounded && interval && interval->std_error > 0 ? value / interval->std_error : NAN;
}

double Estimate::p_value() const {
  return std::isnan(z()) ? NAN : wald_p_value(value, interval->std_error, interval->degrees);
}

EstimateText Estimate::text() const {
  if (absent) {
    return {"absent"};
  }
  if (!interval) {
    return {kind == "size" ? fmt::format("{:.1f}", value) : significant(value)};
  }
  const double error = interval->std_error;
  if (error == 0 || !std::isfinite(error)) {
    return {significant(value), error == 0 ? "fixed" : significant(error)};
  }

  return {significant(value, error), significant(error), significant(interval->lower, error),
          significant(interval->upper, error), p_value_text(p_value())};
}

std::vector<Estimate> estimates_of(const Model& model, std::size_t index) {
  const Component& component = model.components[index];
  const auto absent = absent_terms(model);
  std::vector<Estimate> rows;
  for (const Parameter& parameter : parameters_of(model, index)) {
    const Model& owner = owner_of(parameter.response, model);
    const std::string whose = parameter.response.empty() ? "" : parameter.response + ": ";
    Estimate row{parameter.kind, parameter.label(),
                 whose + title_of(parameter, family_of(owner.specification)), parameter.value,
                 parameter.interval};
    row.response = parameter.response;
    if (row.kind == "coefficient") {
      row.shared = std::ranges::count(owner.shared_terms, parameter.term) > 0;
      row.absent = &owner == &model && absent[index][rows.size()];
    }
    rows.push_back(std::move(row));
    if (parameter.kind == "weight") {
      rows.push_back({"size", "(effective rows)", "Effective rows", component.effective_rows});
    }
    if (parameter.kind == "weight" && component.effective_groups) {
      rows.push_back(
          {"size", "(effective groups)", "Effective groups", *component.effective_groups});
    }
  }
  return rows;
}

Summary summarize(const Model& model, const OptionStyle& style) {
  Summary summary{setting_of(model), {}, course_of(model, style)};
  if (model.shape) {
    summary.finding = finding_of(model);
    summary.shapes = shapes_table(model, style);
    summary.shapes.notes.push_back("Fit it directly with: " + direct_call(model, style));
    if (const std::string names = options_to_replace(model, style); !names.empty()) {
      summary.shapes.notes.push_back(fmt::format("That takes the place of your own {}.", names));
    }
  }
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    summary.components.push_back(estimates_of(model, index));
    summary.component_names.push_back(component_name(model, index));
  }

  summary.tables = {response_means_table(model), first_part_table(model), differences_table(model),
                    classes_table(model)};
  std::erase_if(summary.tables, [](const ResultTable& table) { return rows_of(table) == 0; });
  return summary;
}

}  // namespace wmlr::report
