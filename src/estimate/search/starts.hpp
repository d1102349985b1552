// Where the search begins. No one kind of start suits all data, so the kinds take turns.
#pragma once

#include <cstddef>
#include <span>

#include "base/random.hpp"
#include "engine/passes/query.hpp"
#include "estimate/optimize/problem.hpp"
#include "estimate/search/rules.hpp"

namespace wmlr {

// The round that finds the directions in which the components' lines differ most: the top
// eigenvectors of the mean of r² x xᵀ. For the pair ±β, r is y itself, so it can join the set-up.
Query spectral_query(const Vector& residual_coefficients);
Matrix spectral_directions(const Problem& problem, std::span<const double> sums, std::size_t count);

// The start with this number. `directions` may have no columns. A start is made from moments alone,
// and never from some chosen rows, whose sums would show them.
Parameters make_start(const Problem& problem, std::size_t k, std::size_t number,
                      const Matrix& directions, Random& random, const SearchRules& rules);

// Makes class j's line flat at this response.
void set_level(const Problem& problem, Parameters& theta, Index j, double level);

// Makes column j a narrow, flat line, as a floor or a heap of ties would need. `place` runs from 0
// to 1 over the response's range, but its first tenth stands for a response of 0.
void flatten(const Problem& problem, Parameters& theta, Index j, double place);

// The rows spread about line b by √(1 + |b|²), and its class takes about σ over that of them. This
// raises class j's σ until it is expected to take many rows of every other organisation's site.
void widen_for_small_sites(const Problem& problem, Parameters& theta, Index j);

// Of length 1, in the coefficients that are each component's own.
Vector random_direction(const Problem& problem, Random& random);

}  // namespace wmlr
