#pragma once

#include <optional>
#include <span>
#include <utility>

#include "model/families/family.hpp"

namespace wmlr {

// The quantiles (1 − level) / 2 and (1 + level) / 2 of a mixture of these classes. A point mass
// has one more weight, the last.
std::pair<double, double> central_interval(const Family& family, double level,
                                           std::span<const double> weights,
                                           std::span<const Conditional> classes,
                                           std::optional<double> point = {});

}  // namespace wmlr
