// One question to the rows. Its kind names the pass that answers it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/dimensions.hpp"
#include "model/families/family.hpp"

namespace wmlr {

enum class QueryKind : std::uint8_t {
  kTotals,            // setup.cpp
  kGram,              // setup.cpp
  kValues,            // values.hpp
  kLevels,            // levels.hpp
  kGradient,          // mixture_sums.hpp
  kCritic,            // The same, with the model's response to a critic.
  kStatistics,        // The same, with the second moments that EM needs.
  kInformation,       // information.cpp
  kSandwich,          // sandwich.cpp
  kSurveySandwich,    // sandwich.cpp
  kEntropy,           // diagnostics.hpp
  kDiagnostics,       // diagnostics.hpp
  kTransport,         // transport.hpp
  kDual,              // transport.hpp
  kGame,              // published.hpp
  kPairMoments,       // published.hpp
  kMisfit,            // misfit.hpp
  kSlices,            // slices.hpp
  kPolynomial,        // learning.hpp
  kRanks,             // learning.hpp
  kAssignments,       // assignments.cpp
  kBend,              // learning.hpp
  kHeaps,             // heaps.hpp
  kEnds,              // heaps.hpp
  kLinks,             // links.hpp
  kLeverageSandwich,  // sandwich.cpp
  kSquares,           // setup.cpp
  kLast = kSquares,
};

// From kGradient to kDiagnostics, a query holds a mixture. A unit is what has one class: a group,
// or else a row.
//   indices      each class's index (model/families/family.hpp), as coefficients on a row's a
//   log_priors   the log of each class's prior, up to a constant, as coefficients on c
//   parameters   each class's own parameters, such as log σ
//   settings     each random effect as coefficients on (1, the effects' columns), and the term of
//                each slope likewise; then any of the pass's own
// and kCritic follows each of the first three lists with its tilts.
// A mirrored mixture is the pair ±β, whose classes have equal class indices and parameters. It
// sends only the first class's indices, and gets back the first class's moments less the second's.
struct Query {
  QueryKind kind = QueryKind::kTotals;
  const Family* law = &normal_family();
  std::size_t k = 1;
  bool mirrored = false;
  double fraction = 1;  // Of the units, chosen by hash.
  std::vector<double> indices = {};
  std::vector<double> log_priors = {};
  std::vector<double> parameters = {};
  std::vector<double> settings = {};
  std::size_t effects = 0;                // How many random effects there are.
  std::optional<double> point_mass = {};  // The response of the last class, whose line is unused.
  bool labelled = false;                  // The first extra column holds each unit's class.
  // For each slope of the parameters' formulas, the family's own parameter that it belongs to.
  std::vector<std::size_t> slopes = {};
  Measurement measurement = {};
  Quadrature quadrature = Quadrature::kFine;  // Of random effects that have no closed form.
  double effect_unit = 0;  // If the classes share the effects' Λ: see scaled_effects.hpp.

  // Whose overlap the information and the sandwiches leave out: everyone's, or by pair_index and
  // then by row, where an empty list is nobody's. A site sets these itself, so no request holds
  // them.
  bool without_any_overlap = false;
  std::vector<std::vector<bool>> without_overlap = {};

  // With several responses, the lists above are empty and these ask instead: see joint.hpp.
  std::vector<Query> parts = {};
  PartColumns columns = {};  // Of a query that is such a part.

  const Family& family() const { return *law; }

  // A class's own parameters are the family's, those slopes, Λ, and any multiple of Λ.
  std::size_t parameters_before_effects() const {
    return family().own_parameters() + slopes.size();
  }
  std::size_t own_parameters() const {
    return parameters_before_effects() + triangle(effects) + (effect_unit > 0 ? 1 : 0);
  }
  bool has_formula(std::size_t own) const { return std::ranges::count(slopes, own) > 0; }
  std::size_t regressions() const { return point_mass ? k - 1 : k; }

  // Whether y is η plus noise, exactly as it is recorded and with one σ for each class.
  bool has_additive_noise() const {
    return family().traits.link == Link::kIdentity && measurement.exact() && slopes.empty();
  }
  bool is_plain_normal() const {
    return parts.empty() && &family() == &normal_family() && has_additive_noise() && effects == 0 &&
           !point_mass;
  }
  bool couples_rows() const { return effects > 0 || family().traits.variant.serial; }
  bool needs_quadrature() const {
    return effects > 0 && !family().traits.variant.serial &&
           !(&family() == &normal_family() && has_additive_noise());
  }
  bool is_sandwich() const {
    return kind == QueryKind::kSandwich || kind == QueryKind::kSurveySandwich ||
           kind == QueryKind::kLeverageSandwich;
  }
  bool multiplies_gradients() const { return kind == QueryKind::kInformation || is_sandwich(); }
  bool leaves_out_overlap(std::size_t pair, std::size_t row) const {
    return pair < without_overlap.size() && !without_overlap[pair].empty() &&
           without_overlap[pair][row];
  }
  std::size_t lines() const { return mirrored ? 1 : k; }
  std::size_t players() const { return kind == QueryKind::kCritic ? 2 : 1; }
};

inline std::size_t family_settings(const Query& query, const Dimensions& dimensions) {
  return query.effects * (1 + dimensions.effects) +
         query.slopes.size() * (1 + dimensions.parameter_terms);
}

// The numbers in one class's gradient: its line, its own parameters and its log prior.
inline std::size_t gradient_width(const Query& query, const Dimensions& dimensions) {
  return dimensions.term_width() + query.own_parameters() + dimensions.class_width();
}

constexpr std::size_t pair_count(std::size_t k) { return k * (k - 1) / 2; }
constexpr std::size_t pair_index(std::size_t j, std::size_t l) { return pair_count(j) + l; }

std::size_t reply_size(const Query& query, const Dimensions& dimensions);

// Whether the query's lists have the lengths that its kind needs, and its numbers are in range.
bool well_formed(const Query& query, const Dimensions& dimensions);

}  // namespace wmlr
