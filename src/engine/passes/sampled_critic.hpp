// The model's response to a critic in any family, from one draw of each class for each unit.
//
// The critic is φ = Σ_l w_l T_l, where T_l is class l's tilt t_l times its gradient u_l. Its mean
// under the model has, in that class's parameters, the derivative
//   E[φ w_l u_l] = π_l E[H_l | l] t_l − E[w_l (T_l − φ) u_l],   with the curvature H_l.
// The second part is 0 where classes are clear, so the draws add little noise even to large groups.
// They come from each unit's hash. The result is linear in the tilts, so they move no fixed point.
#pragma once

#include "engine/passes/classifier.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {

class SampledCritic {
 public:
  SampledCritic(const Query& query, const Chunk& chunk, Classifier& classes, Workspace& workspace);

  // For the classified chunk. Per class, it writes E[φ | class] for each unit and the pull on η for
  // each row, and adds the pull on the class's own parameters.
  void probe(Sheet values, Sheet pulls, double* own_pulls);

 private:
  ClassRows drawn_rows(std::size_t l) const;
  const double* own_tilts(std::size_t l) const;
  void draw_from(std::size_t j);
  void add_curvature(std::size_t j, double* pull, double* own_pull) const;
  void subtract_overlap(std::size_t j, double* values, Sheet pulls, double* own_pulls) const;

  const Query& query_;
  const Chunk& chunk_;
  Classifier& classes_;
  std::size_t own_;
  double* outcomes_;  // Tiles of the design's last columns, with the drawn responses.
  Sheet indices_;
  Sheet scratch_;
  Sheet posterior_;
  Sheet coupled_;
  RowDerivatives derivatives_;
};

}  // namespace wmlr
