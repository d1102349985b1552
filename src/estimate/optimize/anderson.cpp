#include "estimate/optimize/anderson.hpp"

#include <algorithm>

namespace wmlr {
namespace {

constexpr Index kMemory = 12;

}  // namespace

void Anderson::forget() {
  last_point_.resize(0);
  changes_ = 0;
}

std::optional<Vector> Anderson::extrapolate(const Vector& point, const Vector& step,
                                            const Vector& scale, double damping) {
  if (last_point_.size() > 0) {
    point_changes_.resize(point.size(), kMemory);
    step_changes_.resize(point.size(), kMemory);
    point_changes_.col(changes_ % kMemory) = point - last_point_;
    step_changes_.col(changes_ % kMemory) = step - last_step_;
    ++changes_;
  }
  last_point_ = point;
  last_step_ = step;
  const Index used = std::min(changes_, kMemory);
  if (used == 0) {
    return std::nullopt;
  }
  const Matrix changes = scale.asDiagonal() * step_changes_.leftCols(used);
  Matrix normal = changes.transpose().lazyProduct(changes);
  normal.diagonal() *= 1 + 1e-6;  // Successive changes are nearly parallel.
  Matrix mix = changes.transpose() * scale.cwiseProduct(step);
  if (!solve_definite(normal, mix)) {
    return std::nullopt;
  }
  return damping * step -
         (point_changes_.leftCols(used) + damping * step_changes_.leftCols(used)) * mix.col(0);
}

}  // namespace wmlr
