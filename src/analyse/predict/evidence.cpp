#include "analyse/predict/evidence.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

#include "analyse/predict/mixture.hpp"

namespace wmlr {

Eigen::LLT<EffectMatrix> EffectSums::precision() const {
  return Eigen::LLT<EffectMatrix>(EffectMatrix::Identity() + gram);
}

Evidence::Evidence(const Model& model)
    : law_(model.specification),
      point_(model.specification.point_mass),
      logs_(model.components.size()),
      effects_(model.random_terms.empty() ? 0 : model.criteria.k) {}

void Evidence::restart(std::span<const double> log_priors) {
  std::ranges::copy(log_priors, logs_.begin());
  std::ranges::fill(effects_, EffectSums());
  on_point_ = off_point_ = false;
}

void Evidence::add_row(double y, std::span<const ClassAtRow> classes, double times) {
  if (times <= 0 || std::isnan(y)) {
    return;
  }
  (y == point_ ? on_point_ : off_point_) = true;
  for (std::size_t j = 0; j < classes.size(); ++j) {
    logs_[j] += times * law_.log_density(y, classes[j].law);
  }
  for (std::size_t j = 0; j < effects_.size(); ++j) {
    const auto& [law, u] = classes[j];
    effects_[j].gram += times * u * u.transpose();
    effects_[j].moment += times * (y - law.eta) / law.sigma * u;
  }
}

void Evidence::add(const Evidence& other) {
  std::ranges::transform(logs_, other.logs_, logs_.begin(), std::plus());
  for (std::size_t j = 0; j < effects_.size(); ++j) {
    effects_[j].gram += other.effects_[j].gram;
    effects_[j].moment += other.effects_[j].moment;
  }
  on_point_ |= other.on_point_;
  off_point_ |= other.off_point_;
}

double Evidence::classify(std::span<double> probabilities) const {
  constexpr double kImpossible = -std::numeric_limits<double>::infinity();
  std::ranges::copy(logs_, probabilities.begin());
  // Integrating the effects out adds (cᵀS⁻¹c − log |S|)/2.
  for (std::size_t j = 0; j < effects_.size(); ++j) {
    const auto precision = effects_[j].precision();
    probabilities[j] += effects_[j].moment.dot(precision.solve(effects_[j].moment)) / 2 -
                        std::log(precision.matrixLLT().diagonal().prod());
  }
  // Only rows that are all at the point can be of its class. In a continuous family they must be.
  if (point_ && off_point_) {
    probabilities.back() = kImpossible;
  } else if (on_point_ && !law_.family().is_discrete()) {
    std::fill(probabilities.begin(), probabilities.end() - 1, kImpossible);
  }
  return logs_to_probabilities(probabilities);
}

EffectVector Evidence::mean_effects(std::size_t j) const {
  return effects_[j].precision().solve(effects_[j].moment);
}

Conditional Evidence::law_given_rows(std::size_t j, const ClassAtRow& at) const {
  Conditional law = at.law;
  if (!effects_.empty()) {
    const EffectVector solved = effects_[j].precision().solve(at.loadings);
    law.eta += law.sigma * solved.dot(effects_[j].moment);
    law.sigma *= std::sqrt(1 + solved.dot(at.loadings));
  }
  return law;
}

}  // namespace wmlr
