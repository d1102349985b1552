// Orthonormal coordinates for a list of terms, from their second moments.
#pragma once

#include <string>
#include <vector>

#include "estimate/optimize/algebra.hpp"

namespace wmlr {

// The coordinates are uncorrelated and have mean square 1 over the rows.
struct Basis {
  Matrix in_columns;  // A column per coordinate: weights on (1, centred columns).
  Matrix in_terms;    // The same coordinates, as weights on the terms in the data's units.
  Matrix products;    // Their mean products with (1, centred columns): moments × in_columns.
  Index own = 0;      // The coordinates after these have coefficients that all components share.
  std::vector<Index> aliased = {};  // The terms that were left out. Their coefficients are 0.

  Index size() const { return in_columns.cols(); }
};

struct BasisTerms {
  std::vector<std::string> columns;
  std::vector<double> centre;
  bool intercept = true;
  std::vector<std::string> shared = {};
  std::vector<std::string> optional = {};  // Each is left out if it is a combination of others.
};

// `moments` is the mean of (1, centred columns)(1, centred columns)ᵀ.
// Throws InputError, naming the terms, if any other is a combination of others.
Basis orthonormal_basis(const BasisTerms& terms, const Matrix& moments);

// "(Intercept)", if there is one, and then the columns.
std::vector<std::string> term_names(const std::vector<std::string>& columns, bool intercept);

}  // namespace wmlr
