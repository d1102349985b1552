// The set-up of a model whose point mass lies at the edge of its family, as 0 does for spending.
//
// The link of that point is infinite, so the design gives its rows the working response 0. Left so,
// they would pull the starts and the scale of the noise by an amount that depends on the units.
#pragma once

#include <optional>

#include "estimate/optimize/problem.hpp"

namespace wmlr {

// The query for the second moments takes this, and puts the rows there at the centre.
std::optional<double> point_at_edge(const Specification& specification);

// Makes the centre of the working response the mean of the other rows.
void centre_second_part(const Specification& specification, const Terms& terms, Totals& totals);

// Gives the working response the variance of the other rows.
void widen_second_part(const Specification& specification, const Totals& totals, Matrix& moments);

}  // namespace wmlr
