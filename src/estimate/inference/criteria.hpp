// What follows from a log-likelihood, or from an estimate and its error, by a formula alone.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>

#include "wmlr/model.hpp"

namespace wmlr {

// A difference in BIC that leaves no doubt.
inline constexpr double kDecisiveBic = 10;

// As the subject of a sentence.
inline const char* chooser_name(Criterion criterion) {
  constexpr std::array kNames{"the score", "BIC", "AIC", "ICL", "the bootstrap test"};
  return kNames.at(static_cast<std::size_t>(criterion));
}

inline double akaike_criterion(double log_likelihood, std::size_t parameters) {
  return -2 * log_likelihood + 2 * static_cast<double>(parameters);
}

inline double bayes_criterion(double log_likelihood, std::size_t parameters, double observations) {
  return -2 * log_likelihood + static_cast<double>(parameters) * std::log(observations);
}

// 1 if every class is certain, and 0 if all are equally likely. A point mass is a class.
inline std::optional<double> relative_entropy(double entropy, double units, std::size_t classes) {
  return classes > 1 && units > 0
             ? std::optional(1 - entropy / (units * std::log(static_cast<double>(classes))))
             : std::nullopt;
}

// A file from an earlier release lacks the member.
inline std::optional<double> relative_entropy(const Model& model, const Criteria& of) {
  return relative_entropy(of.entropy, model.observations,
                          of.k + (model.specification.point_mass ? 1 : 0));
}

// At the size 1 − level. The margin is for rounding, since a bootstrap's p-value can equal that.
inline bool is_significant(std::optional<double> p_value, double level) {
  return p_value && *p_value <= 1 - level + 1e-12;
}

}  // namespace wmlr
