// Estimates of the products of two terms that sites have withheld: see engine/passes/products.hpp.
//
// Each block S = Σ m x xᵀ is close to a multiple of a reference R, in which the terms are
// correlated as they are over all the rows. A class's own block gives R its means and variances as
// well. The withheld entries are those that bring S nearest to that multiple, once R is whitened.
//
// Sites may also withhold whole lines U of a sandwich's middle B, where one person makes up most of
// their squares. Were the model right, B would be a multiple c of the information A. So the scores
// of U are taken to depend on the known ones, K, as A says: with R = A_UK A_KK⁻¹,
//   B_UK = R B_KK  and  B_UU = R B_KK Rᵀ + c (A_UU − R A_KU).
// Those parameters then get √c times their observed errors, and c is that of the intercepts.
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
  Matrix information_;
};

}  // namespace wmlr
