// Estimates of the products of two terms that sites have withheld: see engine/passes/products.hpp.
//
// Each block S = Σ m x xᵀ is close to a multiple of a reference R, in which the terms are
// correlated as they are over all the rows. A class's own block gives R its means and variances as
// well. The withheld entries are those that bring S nearest to that multiple, once R is whitened.
#pragma once

#include <span>

#include "engine/sites/request.hpp"
#include "estimate/optimize/algebra.hpp"

namespace wmlr {

class WithheldProducts {
 public:
  // To call with each round's totals in turn, since an early one has the moments of all the rows. A
  // query that was withheld whole is left so. Returns whether there was anything to estimate.
  bool estimate(const Request& request, std::span<double> sums);

 private:
  Matrix moments_;
};

}  // namespace wmlr
