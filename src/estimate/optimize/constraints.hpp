// The only place that turns the options' constraints into rules for θ.
#pragma once

#include "estimate/optimize/peak.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

inline constexpr double kSigmaFloor = 1e-8;  // A share of the response's standard deviation.

// For a problem that is complete but for its map.
ParameterMap map_for(const Problem& problem, const Terms& names, const PeakLimit& peak);

}  // namespace wmlr
