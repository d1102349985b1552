// With γ_j for each class's coefficients, and γ for those of the point mass, the log odds of any
// other response are log Σ exp(γ_j·c) − γ·c. For one regression that is the line −γ·c. For several,
// the intercept is its value at c = 0, and a slope is Σ p_j γ_j − γ, where p_j are the regressions'
// shares of their mean weight.
#include "present/first_part.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyse/predict/mixture.hpp"
#include "analyse/questions/covariances.hpp"
#include "analyse/questions/result_table.hpp"
#include "estimate/inference/student.hpp"
#include "present/classes.hpp"

namespace wmlr::report {
namespace {

struct LogOdds {
  double value = 0;
  LinearForm slopes;  // In the model's parameters.
};

LogOdds log_odds_of(const Model& model, std::size_t term) {
  const std::size_t point = regressions(model);
  const auto coefficient = [&](std::size_t j) {
    return model.components[j].class_coefficients[term];
  };
  std::vector<double> shares;
  for (std::size_t j = 0; j < point; ++j) {
    shares.push_back(term == 0 ? coefficient(j) : std::log(model.components[j].weight));
  }
  const double log_total = logs_to_probabilities(shares);
  double mean = 0;
  for (std::size_t j = 0; j < point; ++j) {
    mean += shares[j] * coefficient(j);
  }
  LogOdds odds{(term == 0 ? log_total : mean) - coefficient(point), {}};
  for (std::size_t place = 0; const Parameter& parameter : parameters_of(model)) {
    const std::size_t j = parameter.component;
    if (parameter.kind == "class" && parameter.term == model.class_terms[term]) {
      odds.slopes.weights[place] = j == point ? -1 : shares[j];
    } else if (parameter.kind == "weight" && term > 0 && j < point) {
      odds.slopes.weights[place] = (coefficient(j) - mean) / std::exp(log_total);
    }
    ++place;
  }
  return odds;
}

}  // namespace

ResultTable first_part_table(const Model& model) {
  const std::optional<double> point = model.specification.point_mass;
  ResultTable table{
      fmt::format("Log odds that {} is not {}", model.response, point.value_or(0)),
      {text_column("term", "Term"), number_column("estimate", "Estimate"),
       number_column("std_error", "Std. error"), number_column("lower", "Lower"),
       number_column("upper", "Upper"), number_column("p_value", "p-value", Digits::kPValue)}};
  if (!point || family_of(model.specification).is_discrete()) {
    return table;
  }
  const std::optional<Covariances> covariances = Covariances::of(model);
  for (std::size_t term = 0; term < model.class_terms.size(); ++term) {
    const auto [value, slopes] = log_odds_of(model, term);
    const double error = covariances ? std::sqrt(covariances->between(slopes, slopes)) : NAN;
    const std::optional<double> degrees = covariances ? covariances->degrees(slopes) : std::nullopt;
    const ErrorInterval interval = wald_interval(value, error, model.level, degrees);
    add_row({model.class_terms[term], value, error, interval.lower, interval.upper,
             wald_p_value(value, error, degrees)},
            table);
  }
  if (regressions(model) > 1) {
    table.notes.emplace_back("The slopes are those where the classes have their mean weights.");
  }
  return table;
}

}  // namespace wmlr::report
