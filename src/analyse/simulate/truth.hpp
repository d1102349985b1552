// The model that a simulation draws from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/random.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {

// Far from the small streams that a fit uses, so that a start with the same seed knows nothing of
// the truth.
inline constexpr std::uint64_t kTruthStream = 1ULL << 62U;

std::vector<double> point_on_sphere(std::size_t size, double radius, Random& random);

// It lacks what depends on the rows, such as its log-likelihood.
Model true_model(const SimulateOptions& options);

}  // namespace wmlr
