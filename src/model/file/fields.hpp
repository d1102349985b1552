// The keys of a model file, stated once for its writer and its reader.
// list_fields(value, field) names each member, in the file's order, in one of three ways:
//   field(key, member)                Every version has it, and a file without it is damaged.
//   field.informative(key, member)    Always written, but a file may lack it.
//   field.changes_model(key, member)  Written unless it is {}, or equals a third argument. A
//                                     release that adds one raises kFormatVersion in file.cpp.
// A new key is one of the last two. In a Specification it is the last, as checkpoints compare text.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/wording.hpp"
#include "model/file/names.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// The coefficients' errors again, for the convenience of other programs. The reader compares them.
struct RepeatedErrors {
  std::optional<std::vector<double>> errors;

  explicit RepeatedErrors(const Component& component) {
    if (component.uncertainty) {
      errors.emplace();
      for (const ErrorInterval& interval : component.uncertainty->coefficients) {
        errors->push_back(interval.std_error);
      }
    }
  }
};

template <typename Value, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<Value>, Plain>;

void list_fields(MaybeConst<NamedOption> auto& option, auto& field) {
  field("name", option.name);
  field("value", option.value);
  field.informative("each", option.each);
}

void list_fields(MaybeConst<Message> auto& message, auto& field) {
  std::string text = to_string(message);
  field("code", message.code);
  field.informative("text", text);
  field.informative("component", message.component);
  field.informative("terms", message.terms);
  field.informative("place", message.place);
  field.informative("values", message.values);
  field.informative("remedy", message.remedy);
  field.informative("detail", message.detail);
  field.changes_model("response", message.response);
  if constexpr (!std::is_const_v<std::remove_reference_t<decltype(message)>>) {
    if (!can_word(message)) {  // It is from a later release, so its own sentence must serve.
      message.detail = text;
    }
  }
}

// Each message is written twice: as a sentence, and as data. Earlier releases wrote only the first.
void list_messages(MaybeConst<Model> auto& model, auto& field) {
  std::string termination = to_string(model.termination);
  std::vector<std::string> warnings = sentences(model.warnings);
  field.informative("termination", termination);
  field.informative("termination_details", model.termination);
  field.informative("warnings", warnings);
  field.informative("warning_details", model.warnings);
  if constexpr (!std::is_const_v<std::remove_reference_t<decltype(model)>>) {
    if (model.termination == Message()) {
      model.termination = termination;
    }
    if (model.warnings.empty()) {
      model.warnings.assign(warnings.begin(), warnings.end());
    }
  }
}

void list_fields(MaybeConst<Specification> auto& specification, auto& field) {
  field("formula", specification.formula);
  field("class_formula", specification.class_formula);
  field("shared", specification.shared);
  field("row_weights", specification.row_weights);
  field("group", specification.group);
  field("group_scope", specification.group_scope);
  field.changes_model("group_weights", specification.group_weights);
  field.changes_model("sampling_weights", specification.sampling_weights);
  field.changes_model("family", specification.family, std::string("normal"));
  field.changes_model("offset", specification.offset);
  field.changes_model("trials", specification.trials);
  field.changes_model("random", specification.random);
  field.changes_model("point_mass", specification.point_mass);
  field.changes_model("nested", specification.nested);
  field.changes_model("sigma_formula", specification.sigma_formula);
  field.changes_model("lower_limit", specification.lower_limit);
  field.changes_model("upper_limit", specification.upper_limit);
  field.changes_model("rounded_to", specification.rounded_to);
  field.changes_model("other_formulas", specification.other_responses);
  field.changes_model("per_group", specification.per_group);
  field.changes_model("zero_inflated", specification.zero_inflated);
  field.changes_model("levels", specification.levels);
  field.changes_model("bends", specification.bends);
  field.changes_model("serial", specification.serial);
  field.changes_model("parameter_formulas", specification.parameter_formulas);
  field.changes_model("scale_min", specification.scale_min);
  field.changes_model("scale_max", specification.scale_max);
}

void list_fields(MaybeConst<Factor> auto& factor, auto& field) {
  field("variable", factor.variable);
  field("levels", factor.levels);
}

void list_fields(MaybeConst<Learned> auto& learned, auto& field) {
  field("variable", learned.variable);
  field("centres", learned.centres);
  field("scales", learned.scales);
  field("knots", learned.knots);
}

void list_fields(MaybeConst<Schema> auto& schema, auto& field) {
  field("dot_columns", schema.dot_columns);
  field("factors", schema.factors);
  field.changes_model("learned", schema.learned);
  field.informative("date_columns", schema.date_columns);
}

void list_fields(MaybeConst<Constraints> auto& constraints, auto& field) {
  field("symmetric", constraints.symmetric);
  field("equal_sigma", constraints.equal_sigma);
  field("sigma", constraints.sigma);
  field.changes_model("df", constraints.df);
  field.changes_model("equal_shape", constraints.equal_shape);
  field.changes_model("random_covariance", constraints.random_covariance);
}

void list_fields(MaybeConst<ErrorInterval> auto& interval, auto& field) {
  field("std_error", interval.std_error);
  field("lower", interval.lower);
  field("upper", interval.upper);
  field.changes_model("degrees", interval.degrees);
}

void list_fields(MaybeConst<Uncertainty> auto& uncertainty, auto& field) {
  field("weight", uncertainty.weight);
  field("sigma", uncertainty.sigma);
  field("coefficients", uncertainty.coefficients);
  field("class_coefficients", uncertainty.class_coefficients);
  field.changes_model("df", uncertainty.df);
  field.changes_model("theta", uncertainty.theta);
  field.changes_model("shapes", uncertainty.shapes);
  field.changes_model("random_covariance", uncertainty.random_covariance);
  field.changes_model("sigma_coefficients", uncertainty.sigma_coefficients);
  field.changes_model("parameter_coefficients", uncertainty.parameter_coefficients);
}

void list_fields(MaybeConst<Component> auto& component, auto& field) {
  field("weight", component.weight);
  field("sigma", component.sigma);
  field("coefficients", component.coefficients);
  field("class_coefficients", component.class_coefficients);
  field("effective_rows", component.effective_rows);
  field.changes_model("df", component.df);
  field.changes_model("theta", component.theta);
  field.changes_model("shapes", component.shapes);
  field.changes_model("random_covariance", component.random_covariance);
  field.changes_model("point_mass", component.point_mass);
  field.changes_model("sigma_coefficients", component.sigma_coefficients);
  field.changes_model("parameter_coefficients", component.parameter_coefficients);
  field.informative("name", component.name);
  field.informative("effective_groups", component.effective_groups);
  field.informative("uncertainty", component.uncertainty);
  field.informative("std_errors", RepeatedErrors(component));
}

void list_fields(MaybeConst<Criteria> auto& criteria, auto& field) {
  field("k", criteria.k);
  field("parameters", criteria.parameters);
  field("log_likelihood", criteria.log_likelihood);
  field("aic", criteria.aic);
  field("bic", criteria.bic);
  field("icl", criteria.icl);
  field("entropy", criteria.entropy);
  field.informative("relative_entropy", criteria.relative_entropy);
  field("degenerate", criteria.degenerate);
  field.informative("score", criteria.score);
  field.informative("smallest_class", criteria.smallest_class);
  field.informative("small_class", criteria.small_class);
  field.informative("bootstrap_p_value", criteria.bootstrap_p_value);
  field.informative("gains_too_little", criteria.gains_too_little);
}

void list_fields(MaybeConst<MissingCells> auto& missing, auto& field) {
  field("column", missing.column);
  field("rows", missing.rows);
}

void list_fields(MaybeConst<Rival> auto& rival, auto& field) {
  field("log_likelihood", rival.log_likelihood);
  field("starts", rival.starts);
  field.informative("score", rival.score);
}

void list_fields(MaybeConst<SearchSummary> auto& search, auto& field) {
  field("starts", search.starts);
  field("reached", search.reached);
  field("failed", search.failed);
  field("rivals", search.rivals);
}

void list_fields(MaybeConst<Iteration> auto& iteration, auto& field) {
  field("log_likelihood", iteration.log_likelihood);
  field("step", iteration.step);
  field("model_gradient", iteration.model_gradient);
  field("critic_gradient", iteration.critic_gradient);
}

void list_fields(MaybeConst<Communication> auto& communication, auto& field) {
  field("rounds", communication.rounds);
  field("values_per_site", communication.values_per_site);
}

void list_fields(MaybeConst<Histogram> auto& histogram, auto& field) {
  field("lower", histogram.lower);
  field("upper", histogram.upper);
  field("counts", histogram.counts);
}

void list_fields(MaybeConst<Diagnostics> auto& diagnostics, auto& field) {
  field("residuals", diagnostics.residuals);
  field("certainty", diagnostics.certainty);
  field("term_means", diagnostics.term_means);
  field("term_deviations", diagnostics.term_deviations);
  field.informative("assignments", diagnostics.assignments);
  field.informative("class_means", diagnostics.class_means);
}

void list_fields(MaybeConst<CovarianceMatrix> auto& matrix, auto& field) {
  field("parameters", matrix.parameters);
  field("lower", matrix.lower);
}

void list_fields(MaybeConst<Bootstrap> auto& bootstrap, auto& field) {
  field("replicates", bootstrap.replicates);
  field("failed", bootstrap.failed);
  field("relabelled", bootstrap.relabelled);
}

void list_fields(MaybeConst<DualDistance> auto& distance, auto& field) {
  field("estimate", distance.estimate);
  field("lower", distance.lower);
  field("upper", distance.upper);
  field("of_likelihood_fit", distance.of_likelihood_fit);
  field("witness_components", distance.witness_components);
}

void list_fields(MaybeConst<Privacy> auto& privacy, auto& field) {
  field("epsilon", privacy.epsilon);
  field("delta", privacy.delta);
  field("rho", privacy.rho);
}

void list_fields(MaybeConst<ShapeRow> auto& row, auto& field) {
  field("k", row.k);
  field("plain_score", row.plain_score);
  field("score", row.score);
  field("added", row.added);
  field("gains_too_little", row.gains_too_little);
}

void list_fields(MaybeConst<ShapeChoice> auto& choice, auto& field) {
  field("written_family", choice.written_family);
  field("added", choice.added);
  field("rows", choice.rows);
}

void list_fields(MaybeConst<Model> auto& model, auto& field) {
  field("method", model.method);
  field.informative("objective", model.objective);
  list_fields(model.specification, field);
  field("schema", model.schema);
  field("constraints", model.constraints);
  field("response", model.response);
  field("terms", model.terms);
  field("shared_terms", model.shared_terms);
  field("class_terms", model.class_terms);
  field.changes_model("random_terms", model.random_terms);
  field.changes_model("sigma_terms", model.sigma_terms);
  field.changes_model("parameter_terms", model.parameter_terms);
  field("components", model.components);
  field.changes_model("response_rows", model.response_rows);
  field.changes_model("other_responses", model.other_responses);
  field("covariance", model.covariance);
  field.changes_model("bootstrap", model.bootstrap);
  field("level", model.level);
  list_fields(model.criteria, field);
  field.informative("distance", model.distance);
  field.informative("criterion", model.criterion);
  field.informative("selection", model.selection);
  field.informative("shape", model.shape);
  field.changes_model("privacy", model.privacy);
  field.changes_model("participation", model.participation);
  field("rows", model.rows);
  field("rows_dropped", model.rows_dropped);
  field.informative("missing", model.missing);
  field("observations", model.observations);
  field("sites", model.sites);
  field("converged", model.converged);
  list_messages(model, field);
  field.informative("search", model.search);
  field.informative("communication", model.communication);
  field.informative("history", model.history);
  field.informative("diagnostics", model.diagnostics);
  field.informative("covariance_matrix", model.covariance_matrix);
}

}  // namespace wmlr
