// Refusals that need the terms or the first sums. Each throws InputError.
#pragma once

#include <cstddef>
#include <span>

#include "estimate/optimize/problem.hpp"
#include "model/terms.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

// How many replicates the bootstraps draw by default: for errors, and for a test of k.
inline constexpr std::size_t kErrorReplicates = 200;
inline constexpr std::size_t kTestReplicates = 99;

// The options must suit the outlined model.
void check_model(const FitOptions& options, const Terms& terms, const Model& model);

// One sum per column, each of which must be finite.
void check_magnitudes(const Terms& terms, std::span<const double> sums);

// Refuses, or warns of, a mixture that no amount of such data could identify.
void check_identified(const Terms& terms, const Totals& totals, FitOptions& options, Model& model);

// The largest k that the rows and groups can bear. It is at least options.k.
std::size_t most_components(const FitOptions& options, const Terms& terms, const Totals& totals);

}  // namespace wmlr
