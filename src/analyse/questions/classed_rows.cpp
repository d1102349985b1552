#include "analyse/questions/classed_rows.hpp"

#include <algorithm>
#include <cmath>

#include "analyse/predict/evidence.hpp"
#include "analyse/predict/scored_rows.hpp"
#include "data/table/plain_columns.hpp"
#include "model/formula/plan.hpp"

namespace wmlr {
namespace {

double log_of_total(const std::vector<double>& logs) {
  const double largest = std::ranges::max(logs);
  double total = 0;
  for (const double each : logs) {
    total += std::exp(each - largest);
  }
  return largest + std::log(total);
}

}  // namespace

// Asking to keep the column of groups makes a source that lacks it an error.
ScoredRows rows_to_class(const Model& model, const Source& source, const ReadOptions& options) {
  const std::string& group = model.specification.group;
  return {model, source, options, std::vector(group.empty() ? 0 : 1, group)};
}

ClassedRows::ClassedRows(const ScoredRows& rows)
    : k_(rows.model().components.size()), probabilities_(k_) {
  const Model& model = rows.model();
  unit_.resize(rows.source_rows(), kUnclassed);
  has_response_.resize(size());
  Evidence evidence(model);
  std::vector<double> of_unit(k_);
  std::vector<ClassAtRow> laws;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    rows.log_priors(unit, of_unit);
    evidence.restart(of_unit);
    bool classed = rows.other_responses(unit) > 0;
    for (std::size_t row = rows.first_row(unit); row < rows.first_row(unit + 1); ++row) {
      laws.clear();
      for (std::size_t j = 0; j < model.criteria.k; ++j) {
        laws.push_back(rows.class_at_row(row, j));
      }
      const double copies = rows.grouped() ? rows.weight(row) : 1;
      evidence.add_row(rows.response(row), laws, copies);
      has_response_[rows.source_row(row)] = !std::isnan(rows.response(row));
      classed |= !std::isnan(rows.response(row)) && copies > 0;
    }
    if (classed) {
      for (std::size_t row = rows.first_row(unit); row < rows.first_row(unit + 1); ++row) {
        unit_[rows.source_row(row)] = units();
      }
      const double log_density = evidence.classify(of_unit);
      probabilities_.insert(probabilities_.end(), of_unit.begin(), of_unit.end());
      rows.class_log_priors(unit, of_unit);
      log_likelihoods_.push_back(log_density - log_of_total(of_unit));
    }
  }
}

ClassedRows::ClassedRows(const ScoredRows& rows, const Source& source, const ReadOptions& options)
    : ClassedRows(rows) {
  const Specification& roles = rows.model().specification;
  const auto weights_in = [&](const std::string& name) {
    std::vector<PlainColumn> column{{name}};
    if (name.empty()) {
      return std::vector<double>(size(), 1);
    }
    read_plain_columns(source, options, column);
    return column[0].values;
  };
  const bool grouped = has_groups(roles);
  within_ = weights_in(grouped ? roles.row_weights : "");
  weights_ =
      weights_in(roles.sampling_weights + (grouped ? roles.group_weights : roles.row_weights));
}

Matrix ClassedRows::by_unit() const {
  return matrix_from(probabilities_.data() + k_, k_, units() - 1).transpose();
}

Vector ClassedRows::log_likelihoods() const {
  return matrix_from(log_likelihoods_.data(), log_likelihoods_.size(), 1);
}

std::vector<double> ClassedRows::unit_weights() const {
  const std::vector<double> of_rows = weights_for(std::vector<double>(size()));
  std::vector<double> weights(units());
  for (std::size_t row = 0; row < size(); ++row) {
    weights[unit_[row]] += of_rows[row];
  }
  return weights;
}

std::vector<double> ClassedRows::weights_for(const std::vector<double>& values) const {
  std::vector<double> weights(size());
  std::vector<double> of_unit(units());
  for (std::size_t row = 0; row < size(); ++row) {
    if (unit_[row] != kUnclassed && !std::isnan(values[row] + within_[row] + weights_[row])) {
      of_unit[unit_[row]] += weights[row] = within_[row];
    }
  }
  for (std::size_t row = 0; row < size(); ++row) {
    weights[row] = weights[row] > 0 ? weights[row] * weights_[row] / of_unit[unit_[row]] : 0;
  }
  return weights;
}

}  // namespace wmlr
