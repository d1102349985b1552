#pragma once

#include <span>
#include <utility>

#include "families/family.hpp"

namespace wmlr {

// The quantiles (1 − level) / 2 and (1 + level) / 2 of a mixture of these classes.
std::pair<double, double> central_interval(const Family& family, double level,
                                           std::span<const double> weights,
                                           std::span<const Conditional> classes);

}  // namespace wmlr
