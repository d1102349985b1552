// Optimal transport between laws of the response given x, at the cost (y − y')².
// Every function throws InputError on a law or a value that is not valid.
#pragma once

#include <optional>
#include <vector>

#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

/// A mixture of normal laws: what a model says about the response at one x.
struct NormalMixture {
  std::vector<double> weights;  ///< They are scaled to sum to 1.
  std::vector<double> means;
  std::vector<double> sigmas;
};

/// One per row of the source, or none where a predictor is missing. The response plays no part.
/// Random effects widen each class's σ. This and the other functions of a Model refuse a family
/// other than the normal, and a point mass.
std::vector<std::optional<NormalMixture>> conditional_laws(const Model& model,
                                                           const Source& source);

/// T(y) = F_to⁻¹(F_from(y)), accurate in the tails and between components too.
double transport_map(const NormalMixture& from, const NormalMixture& to, double y);

/// T of each row's response, given that row's predictors; NaN where a cell is missing.
std::vector<double> transport_map(const Model& from, const Model& to, const Source& source,
                                  const Observer& observer = {});

/// The φ with T(y) = y − φ'(y)/2 that is 0 at the mean of `from`, at each y.
std::vector<double> optimal_potential(const NormalMixture& from, const NormalMixture& to,
                                      const std::vector<double>& y);

/// The 2-Wasserstein distance: the root of E_from (y − T(y))².
double wasserstein_distance(const NormalMixture& from, const NormalMixture& to);

/// The root mean square of that distance over the source's complete rows, with the weights of
/// `from`. The models may differ in k and in their terms, but not in their response.
double wasserstein_distance(const Model& from, const Model& to, const Source& source,
                            const Observer& observer = {});

/// The paper's potential at one x, with plus_i = γ_{2i−1}·x and minus_i = γ_{2i}·x:
///
///     φ(y) = scale × [log Σ_i exp(−(y − plus_i)²/2σ²) − log Σ_i exp(−(y − minus_i)²/2σ²)]
///
/// All terms share one σ, which bounds the slope and so keeps the c-transform finite.
struct SoftmaxPotential {
  std::vector<double> plus;
  std::vector<double> minus;
  double sigma = 1;
  double scale = 1;  ///< 2σ² gives it the units of optimal_potential().

  double value(double y) const;
  double slope(double y) const;

  /// φᶜ(y) = max over y' of φ(y') − (y − y')².
  double c_transform(double y) const;
};

/// Errors are root mean squares over y drawn from the first law.
struct SoftmaxError {
  double classification = 0;  ///< The chance that the likeliest class of such a y is wrong.
  double map = 0;             ///< Of y − φ'(y)/2 against T(y).
  double potential = 0;       ///< Of φ against the optimal potential, after the best constant.
};

/// How well SoftmaxPotential{from, to, σ, 2σ²} stands in for exact transport between the mixtures
/// with these means, equal weights and noise σ.
SoftmaxError softmax_error(const std::vector<double>& from, const std::vector<double>& to,
                           double sigma);

}  // namespace wmlr
