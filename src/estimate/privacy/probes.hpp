// How a sampled fit learns that its terms are correlated, with O(d) numbers in a round.
//
// Each step asks for M v, where M is the terms' true products, for a few directions v. Where the
// present guess B is wrong by more than the noise, BFGS's update makes it right. The next direction
// is B⁻¹(M − B) v, a step of the power method, so the probes turn to where B is still most wrong.
// Uncorrelated terms need three steps.
#pragma once

#include "estimate/privacy/population.hpp"

namespace wmlr::privacy {

class Probes {
 public:
  // It changes the population's products. The population must outlive it.
  Probes(Population& population, std::uint64_t seed);

  Mixture directions() const;

  // The least error of B, as a share, that these sums can show. They are over `share` of the people
  // and are scaled up to them all, as is their noise.
  double resolution(double noise, double share) const;

  // Throws InputError if exact sums show that the terms are collinear.
  void accept(std::span<const double> sums, double noise, double share);

  bool satisfied() const;

 private:
  void aim(Matrix directions);

  Population& population_;
  Random random_;
  Matrix directions_;  // As columns, orthonormal in B.
  int quiet_steps_ = 0;
};

}  // namespace wmlr::privacy
