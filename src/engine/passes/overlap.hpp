// The variance of a unit's gradient given its data: Σ_{j>l} w_j w_l (u_j − u_l)(u_j − u_l)ᵀ, with u
// as in engine/passes/unit_gradients.hpp. It is what the doubt about a unit's class takes from the
// information.
#pragma once

#include <functional>

#include "engine/passes/unit_gradients.hpp"

namespace wmlr {

class Overlap {
 public:
  Overlap(const Query& query, const Block& block, Workspace& workspace)
      : width_(gradient_width(query, block.dimensions)),
        panel_(2 * width_, workspace, block.sparse),
        part_(workspace.take(triangle(2 * width_))) {}

  // Adds sign × one pair's term to a triangle over every class's u. `share` weighs each unit beside
  // its own weight, and a unit whose share is at most `negligible` is left out.
  void add(const Chunk& chunk, const RowDerivatives& derivatives, std::size_t j, std::size_t l,
           const std::function<double(std::size_t unit)>& share, double negligible, double sign,
           double* sums);

 private:
  std::size_t width_;
  GramPanel panel_;
  double* part_;
};

}  // namespace wmlr
