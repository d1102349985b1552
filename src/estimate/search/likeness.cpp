#include "estimate/search/likeness.hpp"

#include <algorithm>
#include <cmath>

namespace wmlr {
namespace {

// Twins differ by less than this, in σ for their lines and as a share for their weights.
constexpr double kTwinDistance = 0.03;

// A class with fewer rows is empty, and no twin of any other.
constexpr double kNoRows = 1e-3;

bool has_twins(const Problem& problem, const Parameters& one, const Parameters& other) {
  const RowVector priors = problem.priors(one);
  const RowVector other_priors = problem.priors(other);
  for (Index j = 0; j < one.cols(); ++j) {
    bool found = false;
    for (Index l = 0; l < other.cols() && !found; ++l) {
      found = std::abs(priors[j] - other_priors[l]) < kTwinDistance * priors[j] &&
              separation(problem, one.col(j), other.col(l)) < kTwinDistance * kTwinDistance;
    }
    if (!found) {
      return false;
    }
  }
  return true;
}

}  // namespace

double separation(const Problem& problem, const Vector& one, const Vector& other) {
  if (problem.is_joint()) {
    double sum = 0;
    for (const Problem& response : problem.responses()) {
      sum += separation(response, response.part_of(one), response.part_of(other));
    }
    return sum;
  }
  const Index row = problem.sigma_row();
  Vector shapes = (one - other).segment(problem.shape_row(), problem.shapes);
  for (Index s = 0; s < problem.family_shapes(); ++s) {
    // Large degrees of freedom, or large θ, are all alike.
    if (problem.family_shape(s).link == Link::kLog && !problem.family_shape(s).per_time) {
      shapes[s] =
          std::exp(-one[problem.shape_row() + s]) - std::exp(-other[problem.shape_row() + s]);
    }
  }
  return (one - other).head(problem.terms()).squaredNorm() * std::exp(-one[row] - other[row]) +
         2 * std::pow(one[row] - other[row], 2) + shapes.squaredNorm();
}

bool is_empty(const Problem& problem, double mass) {
  return mass < kNoRows * std::min(1.0, problem.evidence_weight);
}

std::vector<std::pair<Index, Index>> duplicate_pairs(const Problem& problem,
                                                     const Parameters& theta) {
  std::vector<std::pair<Index, Index>> pairs;
  const RowVector mass = problem.priors(theta) * problem.totals.weight;
  for (Index l = 0; l < problem.components(theta); ++l) {
    for (Index j = 0; j < l; ++j) {
      if (!is_empty(problem, std::min(mass[j], mass[l])) &&
          separation(problem, theta.col(j), theta.col(l)) < kTwinDistance * kTwinDistance) {
        pairs.emplace_back(j, l);
        break;
      }
    }
  }
  return pairs;
}

bool same_mixture(const Problem& problem, const Parameters& one, const Parameters& other) {
  return has_twins(problem, one, other) && has_twins(problem, other, one);
}

}  // namespace wmlr
