// One question to the rows. Its kind names the pass that answers it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/families/family.hpp"
#include "model/terms.hpp"

namespace wmlr {

// A row is a = (1, the design's columns), each column less its centre.
// A form is a vector of weights on a. A unit is what has one class: a group, or else a row.
struct Shape {
  std::size_t predictors = 0;
  std::size_t covariates = 0;
  std::size_t effects = 0;      // The columns of random effects, but for an intercept.
  std::size_t extras = 0;       // Terms::extras, which come last but for the response.
  std::size_t sigma_terms = 0;  // The columns of the formula for σ, which precede the effects.

  static Shape of(const Terms& terms) {
    return {terms.predictors.size(), terms.class_covariates.size(), terms.effects.size(),
            terms.extras.size(), terms.sigma_terms.size()};
  }

  std::size_t first_sigma_term() const { return predictors + covariates; }
  std::size_t first_effect() const { return first_sigma_term() + sigma_terms; }
  std::size_t first_extra() const { return first_effect() + effects; }
  std::size_t columns() const { return first_extra() + extras + 1; }
  std::size_t response() const { return columns() - (extras > 0 ? 2 : 1); }  // The column of y.
  std::size_t width() const { return columns() + 1; }
  std::size_t term_width() const { return predictors + 1; }   // x = (1, predictors)
  std::size_t class_width() const { return covariates + 1; }  // c = (1, class covariates)
};

enum class QueryKind : std::uint8_t {
  kTotals,        // setup.cpp
  kGram,          // setup.cpp
  kValues,        // values.hpp
  kLevels,        // levels.hpp
  kGradient,      // mixture_sums.hpp
  kCritic,        // The same, with the model's response to a critic.
  kStatistics,    // The same, with the second moments that EM needs.
  kInformation,   // information.cpp
  kScores,        // scores.cpp
  kSurveyScores,  // scores.cpp
  kEntropy,       // diagnostics.hpp
  kDiagnostics,   // diagnostics.hpp
  kTransport,     // transport.hpp
  kDual,          // transport.hpp
  kGame,          // published.hpp
  kPairMoments,   // published.hpp
  kMisfit,        // misfit.hpp
  kSlices,        // slices.hpp
  kPolynomial,    // learning.hpp
  kRanks,         // learning.hpp
  kAssignments,   // assignments.cpp
  kLast = kAssignments,
};

// From kGradient to kDiagnostics, a query holds a mixture:
//   forms        each class's index (model/families/family.hpp)
//   class_forms  the log of each class's prior, up to a constant, as weights on c
//   scalars      each class's own parameters, such as log σ
//   settings     each random effect as weights on (1, the effects' columns), and each term of log σ
//                as weights on (1, its columns); then any of the pass's own
// and kCritic follows each of the first three lists with its tilts.
// A mirrored mixture is the pair ±β, whose classes have equal class forms and scalars. It sends
// only the first class's forms, and gets back the first class's moments less the second's.
struct Query {
  QueryKind kind = QueryKind::kTotals;
  std::size_t family_number = 0;
  std::size_t k = 1;
  bool mirrored = false;
  double fraction = 1;  // Of the units, chosen by hash.
  std::vector<double> forms = {};
  std::vector<double> class_forms = {};
  std::vector<double> scalars = {};
  std::vector<double> settings = {};
  std::size_t effects = 0;                // How many random effects there are.
  std::optional<double> point_mass = {};  // The response of the last class, whose line is unused.
  bool labelled = false;                  // The first extra column holds each unit's class.
  std::size_t sigma_slopes = 0;           // How many terms log σ has, beside its intercept.
  Measurement measurement = {};

  // The pairs of classes, by pair_index, whose overlap kInformation and the scores leave out. A
  // site sets this for itself, so it is no part of a request.
  std::vector<std::size_t> without_overlap = {};

  const Family& family() const { return *families()[family_number]; }
  std::size_t own_parameters() const {
    return family().own_parameters() + triangle(effects) + sigma_slopes;
  }
  std::size_t regressions() const { return point_mass ? k - 1 : k; }

  // Whether y is η plus noise, exactly as it is recorded and with one σ for each class.
  bool has_additive_noise() const {
    return family().traits.link == Link::kIdentity && measurement.exact() && sigma_slopes == 0;
  }
  bool is_plain_normal() const {
    return &family() == &normal_family() && has_additive_noise() && effects == 0 && !point_mass;
  }
  bool leaves_out_overlap(std::size_t pair) const {
    return std::ranges::count(without_overlap, pair) > 0;
  }
  std::size_t lines() const { return mirrored ? 1 : k; }
  std::size_t players() const { return kind == QueryKind::kCritic ? 2 : 1; }
};

inline std::size_t family_settings(const Query& query, const Shape& shape) {
  return query.effects * (1 + shape.effects) + query.sigma_slopes * (1 + shape.sigma_terms);
}

// The numbers in one class's score: its line, its own parameters and its class form.
inline std::size_t score_width(const Query& query, const Shape& shape) {
  return shape.term_width() + query.own_parameters() + shape.class_width();
}

constexpr std::size_t pair_count(std::size_t k) { return k * (k - 1) / 2; }
constexpr std::size_t pair_index(std::size_t j, std::size_t l) { return pair_count(j) + l; }

std::size_t reply_size(const Query& query, const Shape& shape);

// Whether the query's lists have the lengths that its kind needs, and its numbers are in range.
bool well_formed(const Query& query, const Shape& shape);

}  // namespace wmlr
