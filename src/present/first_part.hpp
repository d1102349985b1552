// The first part of a two-part model: the logistic equation for a response other than the point.
#pragma once

#include "wmlr/questions.hpp"

namespace wmlr::report {

// It has no rows unless a continuous family has a point mass and a class formula.
ResultTable first_part_table(const Model& model);

}  // namespace wmlr::report
