// The sums from which poly(), scale(), bend() and splines learn. In each, x is the query's index.
#pragma once

#include "engine/passes/pass.hpp"

namespace wmlr {

// One step of Stieltjes's recurrence for orthogonal polynomials. From r₀ = 1,
//   qⱼ = rⱼ / bⱼ   and   rⱼ₊₁ = (x − aⱼ) qⱼ − bⱼ qⱼ₋₁,
// where `settings` holds a₀ … aₙ₋₁ and `parameters` b₀ … bₙ₋₁.
// The reply is Σ rₙ² and Σ (x − a₀) rₙ², with a₀ = 0 if there is none.
extern const Pass kPolynomialPass;

// `settings` holds the mean a₀ of x, and `parameters` its standard deviation and the number j of a
// curve g: see bend_curve(). The reply is Σ g and Σ (x − a₀) g.
extern const Pass kBendPass;

// `settings` holds rising thresholds. The reply is the weight of the rows whose x is at most the
// first, then of those above it and at most the second, and so on, and then of those above all.
// Such counts can single out a row's value, so a GuardedSite never gives them.
extern const Pass kRanksPass;

}  // namespace wmlr
