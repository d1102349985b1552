#include "estimate/search/likeness.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/search/tuning.hpp"

namespace wmlr {

using namespace tuning;

namespace {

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
  const Index row = problem.sigma_row();
  return (one - other).head(problem.terms()).squaredNorm() * std::exp(-one[row] - other[row]) +
         2 * std::pow(one[row] - other[row], 2) +
         (problem.family.traits.shape
              ? std::pow(std::exp(-one[row + 1]) - std::exp(-other[row + 1]), 2)
              : (one - other).segment(row + 1, problem.shapes).squaredNorm());
}

bool is_empty(const Problem& problem, double mass) {
  return mass < kNoRows * std::min(1.0, problem.row_weight);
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

// What a sample says about the difference of two close components grows as separation².
bool well_supported(const Problem& problem, const Parameters& theta, const RowVector& mass,
                    const RowVector& unit_mass) {
  const double rows_per_unit = mass.sum() / unit_mass.sum();
  const double weight_per_row = problem.totals.weight / static_cast<double>(problem.totals.rows);
  const double needed =
      kClearClassRows + kClearRowsPerCoefficient * static_cast<double>(problem.basis.own + 2);
  for (Index j = 0; j < problem.components(theta); ++j) {
    double clarity = 1;
    for (Index l = 0; l < problem.components(theta); ++l) {
      if (l != j) {
        clarity =
            std::min(clarity, rows_per_unit * separation(problem, theta.col(j), theta.col(l)) / 4);
      }
    }
    if (mass[j] / weight_per_row * clarity * clarity < needed ||
        (problem.totals.grouped && unit_mass[j] < kClearClassGroups)) {
      return false;
    }
  }
  return true;
}

}  // namespace wmlr
