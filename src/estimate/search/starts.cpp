#include "estimate/search/starts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "estimate/search/tuning.hpp"

namespace wmlr {
namespace {

enum class StartKind : std::uint8_t {
  kSpectral,  // Lines spread within the spectral directions.
  kRandom,    // Lines spread in all directions.
  kUnequal,   // The same, with noise levels and weights that differ.
  kNarrow,    // The same, each with little noise, so that it takes only the rows near it.
  kClose,     // Lines so close that they share out the units almost at random.
  kParallel,  // Lines that differ in level alone.
  kOneFlat,   // Random lines, and a flat one.
};

constexpr std::array kTurns = {StartKind::kSpectral, StartKind::kRandom,  StartKind::kParallel,
                               StartKind::kNarrow,   StartKind::kUnequal, StartKind::kClose,
                               StartKind::kOneFlat,  StartKind::kNarrow};

StartKind kind_of(const Problem& problem, std::size_t number) {
  if (problem.symmetric()) {
    return number == 0 ? StartKind::kSpectral : StartKind::kRandom;
  }
  // Large groups would all fall to one of a few lines that are far apart.
  const bool close = problem.totals.grouped && number % 4 == 0;
  return close ? StartKind::kClose : kTurns[number % kTurns.size()];
}

Matrix random_normal(Index rows, Index columns, Random& random) {
  Matrix values(rows, columns);
  std::generate_n(values.data(), values.size(), [&random] { return random.normal(); });
  return values;
}

// r has variance 1, which lines of length 0.8 and noise of 0.6 share out.
Parameters spread_lines(const Problem& problem, Matrix lines) {
  lines.bottomRows(problem.terms() - problem.basis.own).setZero();
  lines.colwise() -= Vector(lines.rowwise().mean());
  Parameters theta = problem.pooled(lines.cols());
  theta.topRows(problem.terms()) =
      lines * (0.8 / std::max(1e-300, std::sqrt(lines.colwise().squaredNorm().mean())));
  theta.row(problem.sigma_row()).setConstant(std::log(0.6));
  return theta;
}

Parameters unequal_lines(const Problem& problem, Index k, Random& random) {
  Parameters theta = spread_lines(problem, random_normal(problem.terms(), k, random));
  for (Index j = 0; j < k; ++j) {
    const double log_weight = random.normal();
    theta.col(j).head(problem.terms()) *= 2 * random.uniform();
    theta(problem.sigma_row(), j) += 0.6 * random.normal();
    theta(problem.class_row(), j) = log_weight;
  }
  return theta;
}

Parameters narrow_lines(const Problem& problem, Index k, Random& random) {
  Parameters theta = problem.pooled(k);
  for (Index j = 0; j < k; ++j) {
    theta.col(j).head(problem.terms()) =
        (0.3 + 1.2 * random.uniform()) * random_direction(problem, random);
    theta(problem.sigma_row(), j) = std::log(0.25 + 0.5 * random.uniform());
  }
  return theta;
}

// A unit's log odds grow with its rows times the gap between the lines.
Parameters close_lines(const Problem& problem, Index k, Random& random) {
  Parameters theta = spread_lines(problem, random_normal(problem.terms(), k, random));
  const double rows = std::max(1.0, problem.totals.weight / problem.totals.units);
  theta.topRows(problem.terms()) *= 0.4 * std::pow(rows, -0.5 - random.uniform() / 2);
  theta.row(problem.sigma_row()).setZero();
  return theta;
}

Parameters start_of_its_kind(const Problem& problem, std::size_t k, std::size_t number,
                             const Matrix& directions, Random& random) {
  const Index lines = to_index(k);
  const StartKind kind = kind_of(problem, number);
  const Index span = std::min(directions.cols(), lines - 1);
  if (kind == StartKind::kSpectral && span > 0) {
    return spread_lines(problem, directions.leftCols(span) * random_normal(span, lines, random));
  }
  if (kind == StartKind::kUnequal || kind == StartKind::kNarrow || kind == StartKind::kClose) {
    return (kind == StartKind::kUnequal  ? unequal_lines
            : kind == StartKind::kNarrow ? narrow_lines
                                         : close_lines)(problem, lines, random);
  }
  Matrix offsets = random_normal(problem.terms(), lines, random);
  if (kind == StartKind::kParallel && problem.intercept) {
    offsets.bottomRows(problem.terms() - 1).setZero();
  }
  Parameters theta = spread_lines(problem, offsets);
  if (kind == StartKind::kOneFlat && problem.intercept) {
    theta.row(problem.sigma_row()).setZero();
    theta.topRows(problem.terms()) /= 2;
    flatten(problem, theta, 0, random.uniform());
    theta(problem.class_row(), 0) = -1;
  }
  return theta;
}

}  // namespace

Query spectral_query(const Vector& residual_form) {
  Query query;
  query.kind = QueryKind::kGram;
  append(residual_form, query.forms);
  return query;
}

Matrix spectral_directions(const Problem& problem, std::span<const double> sums,
                           std::size_t count) {
  const Matrix& forms = problem.basis.forms;
  const Matrix weighted =
      forms.transpose() * symmetric_from(sums.data(), problem.shape.term_width()) * forms;
  return weighted.allFinite()
             ? top_eigenvectors(weighted, std::min(to_index(count), problem.terms()))
             : Matrix();
}

Vector random_direction(const Problem& problem, Random& random) {
  Vector direction = Vector::Zero(problem.terms());
  direction.head(problem.basis.own) = random_normal(problem.basis.own, 1, random);
  return direction.normalized();
}

void set_level(const Problem& problem, Parameters& theta, Index j, double level) {
  // The coordinates of the constant 1 are its inner products with the basis.
  const Vector one =
      problem.basis.forms.transpose() * problem.moments.col(0).head(problem.basis.forms.rows());
  theta.col(j).head(problem.basis.own) =
      ((level * one - problem.least_squares) / problem.scale).head(problem.basis.own);
}

void flatten(const Problem& problem, Parameters& theta, Index j, double place) {
  constexpr double kPlacesAtZero = 0.1;
  const double deviations = 4.6 * ((place - kPlacesAtZero) / (1 - kPlacesAtZero) - 0.5);
  const double spread = problem.response_spread * problem.scale;
  set_level(problem, theta, j,
            place < kPlacesAtZero ? 0 : problem.totals.centre.back() + deviations * spread);
  theta(problem.sigma_row(), j) = std::log(0.1 * std::min(3.0, problem.response_spread));
}

void widen_for_small_sites(const Problem& problem, Parameters& theta, Index j) {
  if (const auto rows = static_cast<double>(problem.totals.smallest_remote_site); rows > 0) {
    const double spread = std::hypot(1.0, theta.col(j).head(problem.terms()).norm());
    double& log_sigma = theta(problem.sigma_row(), j);
    log_sigma =
        std::max(log_sigma, std::log(spread * std::min(1.0, tuning::kRemoteStartRows / rows)));
  }
}

Parameters make_start(const Problem& problem, std::size_t k, std::size_t number,
                      const Matrix& directions, Random& random) {
  if (k == 1) {
    return problem.pooled(1);
  }
  Parameters theta = start_of_its_kind(problem, k, number, directions, random);
  for (Index j = 0; j < theta.cols(); ++j) {
    widen_for_small_sites(problem, theta, j);
  }
  return theta;
}

}  // namespace wmlr
