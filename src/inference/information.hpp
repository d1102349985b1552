// The covariance of the estimates, from one round of sums.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "optimize/evaluation.hpp"
#include "optimize/problem.hpp"
#include "passes/query.hpp"

namespace wmlr {

// A class's scores sum to 0, so one or two groups say next to nothing of their variance.
inline constexpr double kFewestSandwichGroups = 2.5;

// Whether the information matrix is small enough to send and invert.
bool information_affordable(const Problem& problem, std::size_t k);

// kOverlap and, for the sandwich, kScores. Each goes with a kCurvature query at the same θ.
std::vector<Query> information_queries(const Problem& problem, const Parameters& theta);

// Of θ's entries, column by column, with the first class's η held fixed.
// Empty if the observed information is singular or indefinite, or the sandwich has too few groups.
std::optional<Matrix> parameter_covariance(const Problem& problem, const Parameters& theta,
                                           const Evaluation& at, std::span<const double> sums);

}  // namespace wmlr
