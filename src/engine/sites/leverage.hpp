// Whether some combination of the columns is nearly all one person's, as the difference of two
// columns is if they differ in one row. Their covariances would then give that person's whole row.
//
// A person's leverage is their largest share of Σ weight × (form·a)², over all forms on the terms
// and the response.
#pragma once

#include <span>

#include "engine/sites/support.hpp"

namespace wmlr {

inline constexpr double kMostLeverage = 0.9;

// The person with the most, in `largest` and `row`. `gram` is the lower triangle of Σ weight × a aᵀ
// about the request's centre, over these rows and any others.
Support largest_leverage(const Portion& portion, const Census& census, const Request& request,
                         std::span<const double> gram);

}  // namespace wmlr
