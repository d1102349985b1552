// One run of a published method: one query and one step each round, with no safeguard.
#pragma once

#include <span>

#include "engine/passes/query.hpp"
#include "estimate/optimize/algebra.hpp"

namespace wmlr::published {

// A run whose numbers pass this has diverged. Their squares are still far from overflow.
inline constexpr double kDiverged = 1e50;

class Iterate {
 public:
  virtual ~Iterate() = default;

  virtual Query query() const = 0;
  virtual void accept(std::span<const double> sums) = 0;

  // In the data's units. The pair ±β is one column.
  virtual Matrix coefficients() const = 0;
  virtual double sigma() const = 0;

  virtual bool diverged() const = 0;
};

}  // namespace wmlr::published
