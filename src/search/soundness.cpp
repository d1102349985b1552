#include "search/soundness.hpp"

#include <algorithm>
#include <cmath>

#include "search/tuning.hpp"

namespace wmlr {

using namespace tuning;

namespace {

constexpr double kExactSigma = 1e-5;  // Of the response's standard deviation.

// A narrow component is real if it has this many times the fewest rows that a component needs,
// or if it is exact and has this share of all rows. A flat exact line needs the share, since
// rounding the response puts many rows on every such line.
constexpr double kManyRows = 25;
constexpr double kLargeShare = 0.2;
constexpr double kSizeableRows = 5;
constexpr double kFewRows = 3;

bool is_flat(const Problem& problem, const Vector& component) {
  const Vector fitted = problem.basis.forms *
                        (problem.least_squares / problem.scale + component.head(problem.terms()));
  const Index slopes = fitted.size() - 1;
  const double variance =
      fitted.tail(slopes).dot(problem.moments.block(1, 1, slopes, slopes) * fitted.tail(slopes));
  return variance < std::pow(kExactSigma * problem.response_spread, 2);
}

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

std::vector<ComponentHealth> health_of(const Problem& problem, const Parameters& theta,
                                       const RowVector& mass) {
  const RowVector sigmas = problem.sigmas(theta);
  const auto fewest = static_cast<double>(problem.basis.own + 2);
  std::vector<ComponentHealth> components(to_size(theta.cols()));
  for (Index j = 0; j < theta.cols(); ++j) {
    ComponentHealth& health = components[to_size(j)];
    health.rows = mass[j] * problem.rows_per_weight();
    health.thin = health.rows < fewest - 0.01 && !problem.symmetric() && theta.cols() > 1;
    health.small = health.rows < kFewRows * fewest && mass[j] < kLargeShare * mass.sum();
    health.sizeable = health.rows >= kSizeableRows * fewest;
    if (problem.sigma_fixed()) {
      continue;
    }
    health.narrow = sigmas[j] < problem.options.min_sigma_ratio * sigmas.maxCoeff();
    health.exact = sigmas[j] < kExactSigma * problem.response_spread;
    health.on_floor = theta(problem.sigma_row(), j) < problem.log_sigma_floor() + 1e-6;
    const bool large = mass[j] >= kLargeShare * mass.sum() && health.rows >= 2 * fewest;
    const bool many = health.rows >= kManyRows * fewest;
    health.many_rows = health.exact ? large || (many && !is_flat(problem, theta.col(j))) : many;
  }
  return components;
}

Grade grade_of(const std::vector<ComponentHealth>& components, bool admitted) {
  const bool all_exact = std::all_of(components.begin(), components.end(),
                                     [](const ComponentHealth& health) { return health.exact; });
  Grade grade = Grade::kSound;
  for (const ComponentHealth& health : components) {
    if (health.thin) {
      return Grade::kThin;
    }
    // An exact line's likelihood is set by the floor on σ, so it is no evidence.
    const bool real = health.many_rows || (admitted && health.sizeable && !health.exact);
    if (health.narrow && !real && !all_exact) {
      grade = Grade::kNarrow;
    }
  }
  return grade;
}

double separation(const Problem& problem, const Vector& one, const Vector& other) {
  const Index row = problem.sigma_row();
  return (one - other).head(problem.terms()).squaredNorm() * std::exp(-one[row] - other[row]) +
         2 * std::pow(one[row] - other[row], 2);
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
  for (Index j = 0; j < theta.cols(); ++j) {
    double clarity = 1;
    for (Index l = 0; l < theta.cols(); ++l) {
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
