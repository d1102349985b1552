// On how many of the rows a search runs, and when those were enough.
#pragma once

#include <cstddef>

#include "estimate/optimize/climb.hpp"

namespace wmlr {

// The share of the rows on which a search begins, and the share that follows one that was too few.
double first_fraction(const Problem& problem, std::size_t k);
double next_fraction(double fraction);

// Whether the sample on which this optimum was found is large enough to tell its classes apart.
bool shows_every_class(const Problem& problem, const Climb& optimum);

// Whether an optimum's objective per unit of weight differs by more than chance between a sample
// and all the rows. The sample then lacked some rows that matter, such as a rare class.
bool differs_beyond_chance(const Problem& problem, std::size_t k, double fraction,
                           double difference);

}  // namespace wmlr
