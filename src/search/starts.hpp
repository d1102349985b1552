// Where the search begins. No one kind of start suits all data, so the kinds take turns.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <variant>

#include "optimize/problem.hpp"
#include "passes/query.hpp"
#include "support/random.hpp"

namespace wmlr {

// The round that finds the directions in which the components' lines differ most: the top
// eigenvectors of the mean of r² x xᵀ. For the pair ±β, r is y itself, so it can join the set-up.
Query spectral_query(const Vector& residual_form);
Matrix spectral_directions(const Problem& problem, std::span<const double> sums, std::size_t count);

// Parameters, or a partition of the rows whose classes' least-squares fits will give them.
using Start = std::variant<Parameters, Query>;

// The start with this number. `directions` may have no columns.
Start make_start(const Problem& problem, std::size_t k, std::size_t number,
                 const Matrix& directions, double fraction, Random& random);

// Empty if a class of the partition got no rows.
std::optional<Parameters> fit_partition(const Problem& problem, const Query& partition,
                                        std::span<const double> sums, Random& random);

// Of length 1, in the coefficients that are each component's own.
Vector random_direction(const Problem& problem, Random& random);

}  // namespace wmlr
