// Privacy is spent as the ρ of zero-concentrated differential privacy (Bun and Steinke 2016).
//
// A sum of whole numbers that one person can move by a length of at most Δ, with discrete Gaussian
// noise of scale s on each, costs ρ = Δ²/2s² (Canonne, Kamath and Steinke 2020). Costs add, even if
// each query and its cost are chosen from the earlier answers. Only the total becomes an (ε, δ).
#pragma once

namespace wmlr::privacy {

inline constexpr double kDefaultDelta = 1e-9;

// The least ε that ρ gives at this δ, by the conversion of the same paper.
double epsilon_of(double rho, double delta);

// The most ρ that gives (ε, δ). Throws InputError if either is out of range.
double rho_of(double epsilon, double delta);

}  // namespace wmlr::privacy
