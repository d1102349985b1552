// What a private fit learns of the people before it fits any line: how many they are, and a frame
// in which their terms have about unit size. Bounds are often loose, so each round looks through
// the frame that the round before has found, and so needs less noise.
#pragma once

#include <span>

#include "engine/privacy/parts.hpp"
#include "estimate/optimize/algebra.hpp"

namespace wmlr::privacy {

// Each `take` has a query's sums and the standard deviation of their noise, both in parts.
class Population {
 public:
  explicit Population(const PublicTerms& of_terms);  // They must outlive it.

  void take_people(std::span<const double> sums);
  void take_spreads(std::span<const double> sums, double noise);
  void take_products(std::span<const double> sums, double noise);

  Matrix products_in(std::span<const double> sums) const;  // Those of Sum::kProducts, as a mean.

  // About the largest eigenvalue that such noise would add to the products.
  double noise_in_products(double noise) const;

  double least_product() const { return least_product_; }  // Their least eigenvalue.
  bool knows_products() const;    // Well enough for Newton's steps and for standard errors.
  void turn_frame_by_products();  // They must then be taken again.

  // The matrix that takes a line on t to coefficients in the data's units.
  Matrix to_coefficients() const;

  const PublicTerms& terms;
  double people = 0;
  double rows_each = 1;  // Their mean, which in a private fit is geometric.
  Frame frame;
  Matrix products;  // The mean of ω t tᵀ. It is the identity until it is taken.
  bool has_probed =
      false;  // The products are then those of probes.hpp, which serve only for steps.

 private:
  Matrix turn() const;

  std::vector<bool> is_constant_;  // By measure.
  double product_noise_ = HUGE_VAL;
  double least_product_ = 0;
};

}  // namespace wmlr::privacy
