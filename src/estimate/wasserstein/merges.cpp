#include "estimate/wasserstein/merges.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/random.hpp"

namespace wmlr::wasserstein {
namespace {

// The witness's classes as the model can have them: without the terms that it has added.
Parameters projected(const Problem& problem, const Position& witness) {
  const Problem& source = witness.player.problem;
  const Matrix& to = problem.basis.in_columns;
  const Matrix& from = source.basis.in_columns;
  const Matrix rotation =
      Matrix(to.transpose()) *
      Matrix(Matrix(source.moments.topLeftCorner(to.rows(), from.rows())) * from);
  const double unit = source.scale / problem.scale;
  Parameters classes(problem.height(), witness.theta.cols());
  classes << unit * rotation * Matrix(witness.theta.topRows(source.terms())),
      witness.theta.middleRows(source.own_row(), problem.own_rows()),
      witness.theta.middleRows(source.class_row(), problem.class_terms());
  classes.row(problem.sigma_row()).array() += std::log(unit);
  return classes;
}

// shares(i, j) of the witness's class i goes to the model's class j.
Parameters merged(const Problem& problem, const Parameters& classes, const Matrix& shares) {
  Parameters theta(classes.rows(), shares.cols());
  for (Index j = 0; j < theta.cols(); ++j) {
    const Vector mass = shares.col(j).cwiseProduct(problem.priors(classes).transpose());
    const Vector part = mass / mass.sum();
    theta.col(j) = classes * part;
    const RowVector apart =
        (classes.colwise() - theta.col(j)).topRows(problem.terms()).colwise().squaredNorm();
    theta(problem.sigma_row(), j) =
        std::log((apart + problem.sigmas(classes).cwiseAbs2()).dot(part)) / 2;
    theta(problem.class_row(), j) = std::log(mass.sum());
  }
  return theta;
}

// Each of k owners gets at least one class. They are numbered in the order of their first.
std::vector<Index> random_owners(Index classes, Index k, Random& random) {
  std::vector<Index> owners;
  for (Index used = 0; std::ssize(owners) < classes;) {
    const Index left = classes - std::ssize(owners);
    const bool opens = to_index(random.below(to_size(left))) < k - used || used == 0;
    owners.push_back(opens ? used++ : to_index(random.below(to_size(used))));
  }
  return owners;
}

}  // namespace

std::vector<Parameters> merged_starts(const Problem& problem, const Position& witness,
                                      std::size_t count) {
  constexpr std::size_t kDrawsPerStart = 10;
  const Parameters lines = projected(problem, witness);
  const Index classes = lines.cols();
  const Index k = to_index(problem.options.k);
  Random random(problem.options.seed);
  std::set<std::vector<Index>> deals;
  for (std::size_t draw = 0; draw < kDrawsPerStart * count && 2 * deals.size() < count; ++draw) {
    deals.insert(random_owners(classes, k, random));
  }
  std::vector<Parameters> starts;
  Matrix shares(classes, k);
  for (const std::vector<Index>& owners : deals) {
    shares.setZero();
    for (Index i = 0; i < classes; ++i) {
      shares(i, owners[to_size(i)]) = 1;
    }
    starts.push_back(merged(problem, lines, shares));
  }
  while (k > 1 && starts.size() < count) {
    std::generate_n(shares.data(), shares.size(), [&] { return std::exp(2 * random.normal()); });
    shares.array().colwise() /= Vector(shares.rowwise().sum()).array();
    starts.push_back(merged(problem, lines, shares));
  }
  std::erase_if(starts, [](const Parameters& theta) { return !theta.allFinite(); });
  return starts;
}

}  // namespace wmlr::wasserstein
