#include "engine/passes/overlap.hpp"

#include <algorithm>

namespace wmlr {

void Overlap::add(const Chunk& chunk, const RowDerivatives& derivatives, std::size_t j,
                  std::size_t l, const std::function<double(std::size_t)>& share, double negligible,
                  double sign, double* sums) {
  for_each_batch(chunk, panel_, negligible, share, [&](const Picked& picked) {
    if (picked.units.empty()) {
      return;
    }
    for (const auto& [of, first] : {std::pair(l, std::size_t{0}), {j, width_}}) {
      write_gradients(chunk, derivatives.gradients(of), picked, panel_, first);
      write_covariates(chunk, picked, panel_, first + width_);
    }
    std::fill_n(part_, triangle(2 * width_), 0.0);
    panel_.add_vectors(picked.units.size(), part_);
    for (std::size_t a = 0; a < width_; ++a) {
      double* of_l = sums + triangle(l * width_ + a);
      double* of_j = sums + triangle(j * width_ + a);
      for (std::size_t b = 0; b <= a; ++b) {
        of_l[l * width_ + b] += sign * part_[triangle(a) + b];
        of_j[j * width_ + b] += sign * part_[triangle(width_ + a) + width_ + b];
      }
      for (std::size_t b = 0; b < width_; ++b) {
        of_j[l * width_ + b] -= sign * part_[triangle(width_ + a) + b];
      }
    }
  });
}

}  // namespace wmlr
