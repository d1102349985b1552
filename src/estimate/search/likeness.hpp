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

// Whether a subsample with these class sizes was large enough to find and tell apart each class.
bool well_supported(const Problem& problem, const Parameters& theta, const RowVector& mass,
                    const RowVector& unit_mass);

// Whether a class with this sum of weights holds no row at all.
bool is_empty(const Problem& problem, double mass);

}  // namespace wmlr
