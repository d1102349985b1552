// How alike two components, or two mixtures, are.
#pragma once

#include <utility>
#include <vector>

#include "estimate/optimize/problem.hpp"

namespace wmlr {

// The squared distance between two components: ‖b − b'‖²/σσ' + 2 log²(σ/σ'), and the
// squared differences of their Λ, or of the inverses of their shapes.
double separation(const Problem& problem, const Vector& one, const Vector& other);

// The components that are as good as the same.
std::vector<std::pair<Index, Index>> duplicate_pairs(const Problem& problem,
                                                     const Parameters& theta);

// Whether every component of each mixture has a twin in the other.
bool same_mixture(const Problem& problem, const Parameters& one, const Parameters& other);

// Whether a class with this sum of weights holds no row at all.
bool is_empty(const Problem& problem, double mass);

}  // namespace wmlr
