// One question to the rows, and the layout of the sums that answer it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/sheet.hpp"

namespace wmlr {

// A row is a = (1, predictors, class covariates, response), each column less its centre.
// A form is a vector of weights on a. A unit is what has one class: a group, or else a row.
struct Shape {
  std::size_t predictors = 0;
  std::size_t covariates = 0;

  std::size_t columns() const { return predictors + covariates + 1; }
  std::size_t width() const { return columns() + 1; }
  std::size_t term_width() const { return predictors + 1; }   // x = (1, predictors)
  std::size_t class_width() const { return covariates + 1; }  // c = (1, class covariates)
  std::size_t score_width() const { return term_width() + 1 + class_width(); }
};

enum class QueryKind : std::uint8_t {
  kTotals,       // Σ a, then the number of units.
  kGram,         // Σ (form·a)² a aᵀ.
  kPartition,    // Per class of a made-up partition: its units, then Σ a aᵀ.
  kGradient,     // MixtureLayout.
  kCritic,       // MixtureLayout, with the model's response to a critic.
  kStatistics,   // MixtureLayout, with second moments.
  kOverlap,      // Per pair of classes j > l: Σ w_j w_l (u_j, u_l)(u_j, u_l)ᵀ. See scores.cpp.
  kScores,       // Σ s sᵀ over the units' scores s.
  kDiagnostics,  // DiagnosticsLayout.
  kGame,         // The published WMLR: see passes/published.hpp.
  kPairMoments,  // The published baselines: the same.
  kLast = kPairMoments,
};

// From kGradient to kDiagnostics, a query holds a mixture:
//   forms        z_j = (y − β_j·x)/σ_j
//   class_forms  the log of class j's prior, up to a constant, as weights on c
//   scalars      log σ_j
// and kCritic follows each of the three lists with its tilts (kernels/mixture.hpp).
// A mirrored mixture is the pair ±β, whose classes have equal class forms and scalars. It sends
// only the first class's forms, and gets back the first class's moments less the second's.
//
// kPartition puts a unit in the class j with the highest mean of form_j·a + noise × U_j, and keeps
// it if U < keep. Its scalars are (noise, keep, salt), and each U is uniform, from the unit's hash.
struct Query {
  QueryKind kind = QueryKind::kTotals;
  std::size_t k = 1;
  bool mirrored = false;
  double fraction = 1;  // Of the units, chosen by hash.
  std::vector<double> forms;
  std::vector<double> class_forms;
  std::vector<double> scalars;

  std::size_t lines() const { return mirrored ? 1 : k; }
  std::size_t players() const { return kind == QueryKind::kCritic ? 2 : 1; }
};

constexpr std::size_t pair_count(std::size_t k) { return k * (k - 1) / 2; }
constexpr std::size_t pair_index(std::size_t j, std::size_t l) { return pair_count(j) + l; }

// Where each sum starts. w_j is a class's posterior and π_j its prior; all sums carry the row
// weights.
struct MixtureLayout {
  std::size_t log_likelihood = 0;  // Without the constant −½ log 2π per row.
  std::size_t mass;                // Σ w_j over rows
  std::size_t squares;             // Σ w_j z_j²
  std::size_t moments;             // Σ w_j z_j x
  std::size_t pull;                // kCritic: Σ π_j E[σ_j ∂φ/∂y | j] x
  std::size_t spread;              // kCritic: Σ π_j E[ε σ_j ∂φ/∂y | j]
  std::size_t class_moments;       // Σ w_j c over units
  std::size_t prior_moments;       // Σ π_j c
  std::size_t class_pull;          // kCritic: Σ π_j (E[φ | j] − E φ) c
  std::size_t grams;               // kStatistics: Σ w_j x xᵀ
  std::size_t prior_grams;         // kStatistics, per pair j > l: Σ π_j π_l c cᵀ
  std::size_t size;

  MixtureLayout(const Query& query, const Shape& shape);
};

struct DiagnosticsLayout {
  static constexpr std::size_t kResidualBins = 32;
  static constexpr double kResidualRange = 4;
  static constexpr std::size_t kCertaintyBins = 20;

  static constexpr std::size_t kEntropy = 0;
  static constexpr std::size_t kCertainty = 1;  // The largest posterior, from 0 to 1.
  static constexpr std::size_t kResiduals = kCertainty + kCertaintyBins;  // z_j, weighted by w_j.
};

std::size_t reply_size(const Query& query, const Shape& shape);

// Whether the query's lists have the lengths that its kind needs, and its numbers are in range.
bool well_formed(const Query& query, const Shape& shape);

}  // namespace wmlr
