// The passes of the published methods. Their indices are coefficients on x = (1, predictors), in
// units of σ, and their first scalar is 1/σ. Every row counts as independent, even within a group.
#pragma once

#include <cstddef>

namespace wmlr::published {

// kGame holds three sets of lines: the model's β_j, then the critic's γ⁺_j and γ⁻_j, where
//   φ(x, y) = log Σ_j exp(−(y − γ⁺_j·x)²/2) − log Σ_j exp(−(y − γ⁻_j·x)²/2).
// Its value is G = Σ φ(x, y) − mean_j φ(x, β_j·x + ε). A row's ε comes from its hash and the second
// scalar. A mirrored query holds one line of each set, and the other is its negative.
//
// kPairMoments holds two lines of a pair ±β. The first gives h = tanh(y β·x) and the
// log-likelihood, and the second gives m = β·x. Its value is Σ y² + m² − 2 h y m.
struct ReplyLayout {
  static constexpr std::size_t kLogLikelihood = 0;  // Σ log Σ_j exp(−(y − β_j·x)²/2)
  static constexpr std::size_t kValue = 1;
  static constexpr std::size_t kMoments = 2;  // kGame: ∂G/∂index. kPairMoments: Σ (h y − m) x.
};

inline constexpr std::size_t kLineSets = 3;

}  // namespace wmlr::published
