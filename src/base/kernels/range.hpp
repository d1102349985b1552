// The least and the greatest of some numbers.
#pragma once

#include <optional>
#include <utility>

namespace wmlr {

// Of kTileRows adjacent numbers, at any alignment. Nothing if one of them is not finite.
std::optional<std::pair<double, double>> finite_range(const double* tile_column);

}  // namespace wmlr
