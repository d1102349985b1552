// What the passes behind standard errors share. Were a unit known to be of class j, its gradient
// would be
//   u_j = (Σ s_j x, Σ the gradients of its own parameters, c),  with sums over its rows,
// less a part π c that is the same for every j.
#pragma once

#include <algorithm>
#include <vector>

#include "base/kernels/gram.hpp"
#include "engine/passes/classifier.hpp"

namespace wmlr {

// Each class's derivatives, row by row: see FamilyKernel::differentiate.
class RowDerivatives {
 public:
  RowDerivatives(const Query& query, const Chunk& chunk, Workspace& workspace)
      : regressions_(query.regressions()),
        each_(1 + query.own_parameters()),
        gradients_(workspace.sheet(query.k * each_, chunk.capacity())),
        curvature_(workspace.sheet(query.k * triangle(each_), chunk.capacity())) {
    for (const Sheet point_mass : {gradients(query.k - 1), curvature(query.k - 1)}) {
      std::fill_n(point_mass.cells, query.point_mass ? point_mass.lines * point_mass.stride : 0,
                  0.0);
    }
  }

  void find(const Classifier& classes) const {
    for (std::size_t j = 0; j < regressions_; ++j) {
      classes.kernel().differentiate(classes.rows_of(j), gradients(j), curvature(j));
    }
  }

  Sheet gradients(std::size_t j) const { return gradients_.part(j * each_, each_); }
  Sheet curvature(std::size_t j) const {
    return curvature_.part(j * triangle(each_), triangle(each_));
  }

 private:
  std::size_t regressions_;
  std::size_t each_;
  Sheet gradients_;
  Sheet curvature_;
};

// The units whose vectors are on a panel, and a factor for each.
struct Picked {
  std::vector<std::size_t> units;
  std::vector<double> factors;
};

// Writes factor × the sums in u_j of each picked unit to the panel's lines from `first` on.
void write_gradients(const Chunk& chunk, Sheet gradients, const Picked& picked, GramPanel& panel,
                     std::size_t first);

// The same for c, whose lines are the last before `end`.
void write_covariates(const Chunk& chunk, const Picked& picked, GramPanel& panel, std::size_t end);

// What the dependence within groups takes from class j's Σ w_j x xᵀ: see FamilyKernel::couple.
class Coupling {
 public:
  Coupling(const Query& query, const Chunk& chunk, Curvature which, Workspace& workspace);

  void subtract(const Classifier& classes, std::size_t j, double* gram) const;

 private:
  const Chunk& chunk_;
  Curvature which_;
  Sheet vectors_;  // A batch of the terms.
  double* lanes_;
  double* part_;
};

// Calls use(picked) with panel-sized batches of the units whose share is above `negligible`.
// Each factor is √(share × the unit's weight).
template <typename Share, typename Use>
void for_each_batch(const Chunk& chunk, const GramPanel& panel, double negligible,
                    const Share& share, const Use& use) {
  Picked picked;
  for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
    if (chunk.unit_weights()[unit] > 0 && share(unit) > negligible) {
      picked.units.push_back(unit);
      picked.factors.push_back(std::sqrt(share(unit) * chunk.unit_weights()[unit]));
    }
    if (picked.units.size() == panel.capacity() || unit + 1 == chunk.units()) {
      use(picked);
      picked = {};
    }
  }
}

}  // namespace wmlr
