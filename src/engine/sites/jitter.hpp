// Secret noise on the weights of rows, for sums of terms in which one person's doubt would show.
//
// Terms are often whole numbers. If every class probability is 0 or 1 but one person's p, then a
// class's sum of a term is a whole number plus p times that person's value, which the fraction
// gives away. So the site weighs each row by a little more or less, which moves the sum by about
// one person. It does so only in sums that set the length of a step, an error or a summary.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/kernels/workspace.hpp"
#include "engine/sites/portion.hpp"

namespace wmlr {

// A factor near 1 for each unit, where `doubt` is about that p. The seed must be secret.
std::vector<double> jitter_factors(std::size_t units, double doubt, std::uint64_t seed);

// The query's sums over the portion, with each unit's weight times its factor.
std::vector<double> jittered_sums(const Portion& portion, Query query, Request request,
                                  double doubt, std::uint64_t seed);

}  // namespace wmlr
