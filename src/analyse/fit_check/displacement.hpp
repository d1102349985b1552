// From the histograms of engine/passes/slices.hpp to the transport of the data onto the model.
//
// Within a slice the best plan matches quantiles. Pooling a slice's rows can only shorten the
// distance, so this bounds from below that between the laws of y given x.
#pragma once

#include <span>
#include <vector>

#include "wmlr/check.hpp"

namespace wmlr {

struct Displacement {
  double squared = 0;            // The data's squared distance from the model's draws.
  double squared_by_chance = 0;  // That of one set of draws from the others.
  double noise_variance = 0;
  std::vector<MassMove> moves;  // Their `at` is along the slices' standardised direction.
};

Displacement displacement_of(std::span<const double> sums, double scale);

}  // namespace wmlr
