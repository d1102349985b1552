// The first round of sums, and the scale of survey weights that it sets.
#pragma once

#include <span>
#include <vector>

#include "engine/sites/request.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

// From kTotals and kTies. Survey weights are scaled to a mean of 1, by the factor that it returns.
double read_totals(std::span<const double> sums, const Shape& shape, bool survey, Totals& totals);

// The sums that the sites would have sent, had every weight been multiplied by the factor.
std::vector<double> with_scaled_weights(const Request& request, std::span<const double> sums,
                                        double factor);

// Whether to ask the sites for kScale.
bool may_be_rating(const Totals& totals, const Specification& specification, const Shape& shape);

// About how many rows are equal to a typical one, itself among them.
double copies_of_a_row(const Totals& totals);
inline constexpr double kCopiesOfRepeatedRows = 4;  // Above it, see Request::rows_repeat.

}  // namespace wmlr
