#include "estimate/shapes/pruning.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace wmlr::shapes {
namespace {

// Under uneven noise the information differs among a bend's columns, and the finer ones look better
// than they are. So bends with at most so many columns are tried too.
constexpr std::array<std::size_t, 2> kCoarserBends{4, 2};

// Takes a column's direction out of the later columns and of the target, and returns how much of
// the target's square went with it. A column that the earlier ones span has no direction.
double sweep(Index column, Matrix& columns, Vector& target) {
  constexpr double kSpanned = 1e-10;
  if (columns.col(column).squaredNorm() < kSpanned) {
    return 0;
  }
  const Vector direction = columns.col(column).normalized();
  for (Index other = 0; other < columns.cols(); ++other) {
    columns.col(other) -= direction * direction.dot(columns.col(other));
  }
  const double part = direction.dot(target);
  target -= part * direction;
  return part * part;
}

// Forward selection. Each variable has a run of columns, and may be given all of them or, if they
// are `ordered`, the first few. Returns how many each gets. The best of m variables gains about
// 2 log m by chance (Foster and George 1994), so each must pay that too.
std::vector<std::size_t> select_runs(Matrix columns, Vector target,
                                     const std::vector<std::size_t>& runs, bool ordered,
                                     double price) {
  std::vector<std::size_t> taken(runs.size());
  while (true) {
    double best_gain = 0;
    std::size_t best_run = 0;
    Index best_first = 0;
    Index best_count = 0;
    Index first = 0;
    for (std::size_t run = 0; run < runs.size(); first += to_index(runs[run++])) {
      Matrix own = columns.middleCols(first, to_index(runs[run]));
      Vector left = target;
      double gain = -2 * std::log(static_cast<double>(runs.size()));
      for (Index column = 0; column < own.cols() && taken[run] == 0; ++column) {
        gain += sweep(column, own, left) - price;
        if (gain > best_gain && (ordered || column + 1 == own.cols())) {
          std::tie(best_gain, best_run, best_first, best_count) =
              std::tuple(gain, run, first, column + 1);
        }
      }
    }
    if (best_count == 0) {
      return taken;
    }
    taken[best_run] = to_size(best_count);
    for (Index column = best_first; column < best_first + best_count; ++column) {
      sweep(column, columns, target);
    }
  }
}

// Some columns of the design, at variance 1, in the last coordinates of a basis whose own columns
// begin at `origin`.
Matrix coordinates_of(const Problem& problem, const Basis& basis, std::size_t origin, Index last,
                      Index first_column, Index count) {
  const Index width = basis.in_columns.rows() - 1;
  Matrix coordinates(last, count);
  for (Index place = 0; place < count; ++place) {
    const Index column = 1 + first_column + place;
    const Vector products = problem.moments.col(column).segment(1 + to_index(origin), width);
    coordinates.col(place) = basis.in_columns.bottomRightCorner(width, last).transpose() *
                             products /
                             std::sqrt(std::max(problem.moments(column, column), 1e-300));
  }
  return coordinates;
}

}  // namespace

std::vector<Specification> pruned(const Candidates& candidates, const Candidate& probe,
                                  const Problem& problem, const Parameters& theta) {
  // A probe of many terms leaves too little noise, so each of its parameters uses up a row.
  const auto parameters =
      static_cast<double>(problem.free_parameters(to_size(problem.components(theta))));
  const double rows = std::max(0.0, problem.totals.weight / problem.evidence_weight - parameters);
  const double price = std::log(problem.totals.units / problem.evidence_weight);
  const Dimensions& dimensions = problem.dimensions;
  if (probe.probe == Candidate::Probe::kNoise) {
    std::vector<std::size_t> runs;
    for (const MainEffect& effect : candidates.noise_terms()) {
      runs.push_back(effect.columns);
    }
    const ParameterFormula& noise = problem.formulas.at(0);
    const Index slopes = noise.contrasts.cols();
    const Matrix columns = coordinates_of(problem, noise.basis, noise.first_column, slopes,
                                          to_index(noise.first_column), noise.contrasts.rows());
    const Vector target = std::sqrt(2 * rows) * theta.col(0).segment(problem.slope_row(), slopes);
    return {candidates.with_noise(probe.shape, select_runs(columns, target, runs, false, price))};
  }

  const std::vector runs(candidates.bendable().size(), candidates.bend_columns());
  const Index count = to_index(runs.size() * candidates.bend_columns());
  const Index first = to_index(dimensions.predictors) - count;
  const Index first_term = first + (problem.intercept ? 1 : 0);
  const Index last = count - std::ranges::count_if(problem.basis.aliased,
                                                   [&](Index term) { return term >= first_term; });
  const Parameters lines = problem.regressions(theta);
  const double precision =
      (problem.priors(lines).array() / problem.index_units(lines).array().square()).sum();
  const Vector curve = problem.least_squares / problem.scale + theta.col(0).head(problem.terms());
  std::vector<std::size_t> columns =
      select_runs(coordinates_of(problem, problem.basis, 0, last, first, count),
                  std::sqrt(rows * precision) * curve.tail(last), runs, true, price);
  std::vector shapes{candidates.with_bends(probe.shape, columns)};
  for (const std::size_t most : kCoarserBends) {
    for (std::size_t& of_variable : columns) {
      of_variable = std::min(of_variable, most);
    }
    shapes.push_back(candidates.with_bends(probe.shape, columns));
  }
  return shapes;
}

}  // namespace wmlr::shapes
