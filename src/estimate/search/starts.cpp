#include "estimate/search/starts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "estimate/optimize/joint_problem.hpp"

namespace wmlr {
namespace {

// Every length and σ here is in units of the residual r of one line through all the rows. Its
// variance of 1 is shared out between the spread of the lines and their noise: 0.8² + 0.6² = 1.
constexpr double kLineLength = 0.8;
constexpr double kLineSigma = 0.6;

// Narrow lines draw their lengths and their σ from these ranges.
constexpr std::array kNarrowLengths = {0.3, 1.5};
constexpr std::array kNarrowSigmas = {0.25, 0.75};

// The gap between close lines, as a share of the usual one, if each unit were one row.
constexpr double kCloseShare = 0.4;

// A flat line lies within so many standard deviations of the response's mean, but for a share of
// the places that stand for 0. Its σ is a small share of that deviation, and never near r's.
constexpr double kFlatReach = 2.3;
constexpr double kPlacesAtZero = 0.1;
constexpr double kFlatSigmaShare = 0.1;
constexpr double kWidestFlatSigma = 0.3;

// A new line is expected to take so many rows of a remote site, lest a sum show a few.
constexpr double kRemoteStartRows = 50;

enum class StartKind : std::uint8_t {
  kSpectral,  // Lines spread within the spectral directions.
  kRandom,    // Lines spread in all directions.
  kParallel,  // Lines that differ in level alone.
  kNarrow,    // Random lines with little noise, so that each takes only the rows near it.
  kClose,     // Lines so close that they share out the groups almost at random.
};

StartKind kind_of(const Problem& problem, std::size_t number) {
  using enum StartKind;
  constexpr std::array kRowTurns = {kSpectral, kRandom, kParallel, kNarrow,
                                    kRandom,   kRandom, kRandom,   kNarrow};
  // Large groups would all fall to one of a few lines that are far apart.
  constexpr std::array kGroupTurns = {kClose, kRandom, kParallel, kNarrow,
                                      kClose, kClose,  kRandom,   kNarrow};
  if (problem.symmetric()) {
    return number == 0 ? kSpectral : kRandom;
  }
  return (problem.totals.grouped ? kGroupTurns : kRowTurns)[number % kRowTurns.size()];
}

double between(const std::array<double, 2>& ends, Random& random) {
  return std::lerp(ends[0], ends[1], random.uniform());
}

Matrix random_normal(Index rows, Index columns, Random& random) {
  Matrix values(rows, columns);
  std::generate_n(values.data(), values.size(), [&random] { return random.normal(); });
  return values;
}

Parameters spread_lines(const Problem& problem, Matrix lines) {
  lines.bottomRows(problem.terms() - problem.basis.own).setZero();
  lines.colwise() -= Vector(lines.rowwise().mean());
  Parameters theta = problem.pooled(lines.cols());
  const double length = std::sqrt(lines.colwise().squaredNorm().mean());
  theta.topRows(problem.terms()) = lines * (length > 0 ? kLineLength / length : 0);
  theta.row(problem.sigma_row()).setConstant(std::log(kLineSigma));
  return theta;
}

Parameters narrow_lines(const Problem& problem, Index k, Random& random) {
  Parameters theta = problem.pooled(k);
  for (Index j = 0; j < k; ++j) {
    theta.col(j).head(problem.terms()) =
        between(kNarrowLengths, random) * random_direction(problem, random);
    theta(problem.sigma_row(), j) = std::log(between(kNarrowSigmas, random));
  }
  return theta;
}

// A group's log odds grow with the gap between the lines times its rows, or times their square root
// if the gap is in a direction in which the classes do not differ. The gap shrinks to match.
Parameters close_lines(const Problem& problem, Index k, Random& random) {
  Parameters theta = spread_lines(problem, random_normal(problem.terms(), k, random));
  const double rows = std::max(1.0, problem.totals.weight / problem.totals.units);
  theta.topRows(problem.terms()) *= kCloseShare / std::pow(rows, (1 + random.uniform()) / 2);
  theta.row(problem.sigma_row()).setZero();
  return theta;
}

Parameters start_of_kind(const Problem& problem, Index k, StartKind kind, const Matrix& directions,
                         Random& random, const SearchRules& rules) {
  const Index span = std::min(directions.cols(), k - 1);
  if (kind == StartKind::kSpectral && rules.spectral_starts && span > 0) {
    return spread_lines(problem, directions.leftCols(span) * random_normal(span, k, random));
  }
  if (kind == StartKind::kNarrow && rules.narrow_starts) {
    return narrow_lines(problem, k, random);
  }
  if (kind == StartKind::kClose && rules.close_starts) {
    return close_lines(problem, k, random);
  }
  Matrix lines = random_normal(problem.terms(), k, random);
  if (kind == StartKind::kParallel && rules.parallel_starts && problem.intercept) {
    lines.bottomRows(problem.terms() - 1).setZero();
  }
  return spread_lines(problem, lines);
}

}  // namespace

Query spectral_query(const Vector& residual_coefficients) {
  Query query;
  query.kind = QueryKind::kGram;
  append(residual_coefficients, query.indices);
  return query;
}

Matrix spectral_directions(const Problem& problem, std::span<const double> sums,
                           std::size_t count) {
  const Matrix& forms = problem.basis.in_columns;
  const Matrix weighted =
      forms.transpose() * symmetric_from(sums.data(), problem.dimensions.term_width()) * forms;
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
  const Vector one = problem.basis.in_columns.transpose() *
                     problem.moments.col(0).head(problem.basis.in_columns.rows());
  theta.col(j).head(problem.basis.own) =
      ((level * one - problem.least_squares) / problem.scale).head(problem.basis.own);
}

void flatten(const Problem& problem, Parameters& theta, Index j, double place) {
  const double deviations =
      std::lerp(-kFlatReach, kFlatReach, (place - kPlacesAtZero) / (1 - kPlacesAtZero));
  const double spread = problem.response_spread * problem.scale;
  set_level(problem, theta, j,
            place < kPlacesAtZero ? 0 : problem.mean(Outcome::kWorking) + deviations * spread);
  theta(problem.sigma_row(), j) =
      std::log(std::min(kWidestFlatSigma, kFlatSigmaShare * problem.response_spread));
}

void widen_for_small_sites(const Problem& problem, Parameters& theta, Index j) {
  if (const auto rows = static_cast<double>(problem.totals.smallest_remote_site); rows > 0) {
    const double spread = std::hypot(1.0, theta.col(j).head(problem.terms()).norm());
    double& log_sigma = theta(problem.sigma_row(), j);
    log_sigma = std::max(log_sigma, std::log(spread * std::min(1.0, kRemoteStartRows / rows)));
  }
}

Parameters make_start(const Problem& problem, std::size_t k, std::size_t number,
                      const Matrix& directions, Random& random, const SearchRules& rules) {
  if (k == 1) {
    return problem.pooled(1);
  }
  if (problem.is_joint()) {
    return by_parts(problem, [&](const Problem& part) {
      return make_start(part, k, number, {}, random, rules);
    });
  }
  Parameters theta =
      start_of_kind(problem, to_index(k), kind_of(problem, number), directions, random, rules);
  for (Index j = 0; j < theta.cols(); ++j) {
    widen_for_small_sites(problem, theta, j);
  }
  return theta;
}

}  // namespace wmlr
