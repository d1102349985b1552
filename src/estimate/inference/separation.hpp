// Separation: some combination of the terms tells the response, or the class, of some rows for
// certain. The likelihood then rises for ever along that combination, and has no maximum.
#pragma once

#include <vector>

#include "estimate/optimize/evaluation.hpp"
#include "estimate/optimize/problem.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// Only counts and class formulas can have it.
bool may_be_separated(const Problem& problem);

// `at` is from kStatistics, and `order` gives the places in θ of the model's components, for each
// of which `term_sums` has Σ w_j x on the centred columns.
void warn_of_separation(const Problem& problem, const Parameters& theta, const Evaluation& at,
                        const std::vector<Index>& order, const Matrix& term_sums, Model& model);

}  // namespace wmlr
