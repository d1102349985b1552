// Rows that no class explains, and rows that alone decide a coefficient.
#pragma once

#include <span>

#include "estimate/optimize/problem.hpp"

namespace wmlr {

inline constexpr double kFalseAlarms = 1e-3;  // The chance of any outlier in data from the model.

// Too many to be typos.
bool are_many_outliers(double outliers, std::size_t rows);

// kDiagnostics, with the limits past which a row is unusual.
Query diagnostics_query(const Problem& problem, const Parameters& theta, const RowVector& mass);

// The warnings count the rows. Whoever holds the rows may fill in their places.
void warn_of_unusual_rows(const Problem& problem, std::span<const double> sums, Model& model);

// Whether a class with this sum of weights has too few rows for its coefficients and its noise.
bool is_thin(const Problem& problem, double mass);

// Whether a class with this sum of weights is so small that chance or a few typos could make it.
bool is_small(const Problem& problem, double mass);

}  // namespace wmlr
