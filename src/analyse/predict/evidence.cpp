#include "analyse/predict/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analyse/predict/mixture.hpp"

namespace wmlr {

Evidence::Evidence(const Model& model)
    : law_(model.specification),
      point_(model.specification.point_mass),
      logs_(model.components.size()),
      effects_(model.random_terms.empty() || DependentRows::are_in(model) ? 0 : model.criteria.k),
      random_terms_(model.random_terms.size()),
      rows_(DependentRows::are_in(model) ? model.criteria.k : 0) {}

void Evidence::restart(std::span<const double> log_priors) {
  std::ranges::copy(log_priors, logs_.begin());
  std::ranges::fill(effects_, EffectSums());
  std::ranges::for_each(rows_, [](std::vector<UnitRow>& rows) { rows.clear(); });
  on_point_ = off_point_ = false;
}

void Evidence::add_row(double y, std::span<const ClassAtRow> classes, double times) {
  if (times <= 0 || std::isnan(y)) {
    return;
  }
  (y == point_ ? on_point_ : off_point_) = true;
  for (std::size_t j = 0; j < classes.size(); ++j) {
    if (!rows_.empty()) {
      rows_[j].push_back({y, times, classes[j]});
      continue;
    }
    logs_[j] += times * law_.log_density(y, classes[j].law);
    if (!effects_.empty()) {
      effects_[j].add(y, classes[j], times);
    }
  }
}

void Evidence::add(const Evidence& other) {
  std::ranges::transform(logs_, other.logs_, logs_.begin(), std::plus());
  for (std::size_t j = 0; j < effects_.size(); ++j) {
    effects_[j].gram += other.effects_[j].gram;
    effects_[j].moment += other.effects_[j].moment;
  }
  for (std::size_t j = 0; j < rows_.size(); ++j) {
    rows_[j].insert(rows_[j].end(), other.rows_[j].begin(), other.rows_[j].end());
  }
  on_point_ |= other.on_point_;
  off_point_ |= other.off_point_;
}

double Evidence::classify(std::span<double> probabilities, std::span<const double> of_rows) const {
  constexpr double kImpossible = -std::numeric_limits<double>::infinity();
  std::ranges::copy(logs_, probabilities.begin());
  std::ranges::transform(of_rows, probabilities, probabilities.begin(), std::plus());
  for (std::size_t j = 0; j < effects_.size(); ++j) {
    probabilities[j] += effects_[j].log_factor();
  }
  for (std::size_t j = 0; j < rows_.size() && !rows_[j].empty(); ++j) {
    std::vector<UnitRow> rows = rows_[j];
    std::ranges::stable_sort(rows, {}, [](const UnitRow& row) { return row.at.time; });
    probabilities[j] +=
        DependentRows::of(law_, random_terms_, rows)->log_density_of_first(rows.size());
  }
  // Only rows that are all at the point can be of its class. In a continuous family they must be.
  if (point_ && off_point_) {
    probabilities.back() = kImpossible;
  } else if (on_point_ && !law_.family().is_discrete()) {
    std::fill(probabilities.begin(), probabilities.end() - 1, kImpossible);
  }
  return logs_to_probabilities(probabilities);
}

EffectVector Evidence::mean_effects(std::size_t j) const { return effects_[j].mean(); }

Conditional Evidence::law_given_rows(std::size_t j, const ClassAtRow& at) const {
  return effects_.empty() ? at.law : effects_[j].law_given_rows(at);
}

}  // namespace wmlr
