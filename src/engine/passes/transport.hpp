// Optimal transport from a witness R to a model Q, at each row's own x. See docs/wasserstein.md.
//
//   kTransport  A row's value is W₂²(R, Q), and the derivatives are in Q.
//   kDual       It is W₂²(R, Q) + φ(y) − E_R φ, with φ the optimal potential, and the derivatives
//               are in Q, or else of its negative in R.
//
// The query is one mixture's lists, with Q's classes and then R's. Its own settings are the number
// of Q's classes, a TransportDetail and the Mover. Lengths are in the unit of its σ.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/passes/histogram_mixture.hpp"
#include "engine/passes/query.hpp"

namespace wmlr {

// A law that is even within each of some adjacent intervals.
using PiecewiseLaw = std::span<const HistogramMixture::Interval>;

// W₂², exactly.
double squared_distance(PiecewiseLaw first, PiecewiseLaw second);

enum class TransportDetail : std::uint8_t { kValue, kGradient, kMatrices };
enum class Mover : std::uint8_t { kModel, kWitness };  // In which the derivatives are.

struct TransportLayout {
  static constexpr std::size_t kPowers = 0;        // Σ w vᵖ, for p = 0, 1, 2.
  static constexpr std::size_t kSurveyPowers = 3;  // Σ w² vᵖ
  static constexpr std::size_t kGradient = 6;      // A gradient_width() for each class that moves.

  TransportLayout(const Query& query, const Dimensions& dimensions);

  std::size_t model_classes;
  TransportDetail detail;
  Mover mover;
  std::size_t moving_classes;
  std::size_t local;  // See HistogramMixture::local_parameters().

  // Lower triangles, in the local parameters.
  std::size_t curvature;  // The part of the Hessian that is never negative.
  std::size_t scatter;    // Of the rows' gradients.
  std::size_t size;
};

}  // namespace wmlr
