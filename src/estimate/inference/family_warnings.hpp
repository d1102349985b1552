// Where the family does not suit the data, or the data cannot pin its parameters down.
#pragma once

#include "estimate/optimize/problem.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// 1 if class j's estimated shape s is at its highest, −1 if at its lowest, and otherwise 0.
int shape_on_bound(const Problem& problem, const Parameters& theta, Index j, Index s);

// The delta method says nothing of a shape on its bound, or of a variance of 0 and its covariances,
// so their errors become NaN. θ's columns are in the order of the model's components.
void drop_errors_on_boundaries(const Problem& problem, const Parameters& theta, Model& model);

// For a model that is otherwise complete. θ's columns are in the order of its components.
void warn_of_family(const Problem& problem, const Parameters& theta, Model& model);

}  // namespace wmlr
