#include "estimate/search/moves.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "estimate/optimize/joint_problem.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/starts.hpp"

namespace wmlr {
namespace {

enum class Freeing : std::uint8_t { kMergeClosest, kDropSmallest, kMergeAny, kDropAny };
enum class Splitting : std::uint8_t {
  kTwins,         // Two parts that hardly differ.
  kHalves,        // Two equal parts, side by side.
  kCore,          // A narrow part within a wide one, which then acts as robust regression.
  kOffshoot,      // A small part beside the rest.
  kRareOffshoot,  // A very small one.
};

struct MoveKind {
  Freeing freeing;
  Splitting splitting;
};

// So many of the first moves split the loosest component, and the others draw one.
constexpr std::size_t kGreedyMoves = 3;

constexpr std::array<MoveKind, 8> kMoveTurns = {{
    {Freeing::kMergeClosest, Splitting::kHalves},
    {Freeing::kDropSmallest, Splitting::kHalves},
    {Freeing::kMergeClosest, Splitting::kCore},
    {Freeing::kDropSmallest, Splitting::kOffshoot},
    {Freeing::kMergeAny, Splitting::kHalves},
    {Freeing::kMergeAny, Splitting::kHalves},
    {Freeing::kDropAny, Splitting::kCore},
    {Freeing::kMergeAny, Splitting::kOffshoot},
}};

Parameters without(Parameters theta, Index j) {
  theta.col(j) = theta.col(theta.cols() - 1);
  return theta.leftCols(theta.cols() - 1);
}

// One component with the pair's weight, mean and variance.
Parameters merged(const Problem& problem, Parameters theta, Index j, Index l) {
  if (problem.is_joint()) {
    return by_parts(problem,
                    [&](const Problem& part) { return merged(part, part.part_of(theta), j, l); });
  }
  const RowVector priors = problem.priors(theta);
  const RowVector sigmas = problem.sigmas(theta);
  const double share =
      std::max(priors[j] / (priors[j] + priors[l]), std::numeric_limits<double>::min());
  const double gap = (theta.col(j) - theta.col(l)).head(problem.terms()).squaredNorm();
  const double variance =
      share * sigmas[j] * sigmas[j] + (1 - share) * (sigmas[l] * sigmas[l] + share * gap);
  const double log_odds = theta(problem.class_row(), j) - std::log(share);
  theta.col(j) = share * theta.col(j) + (1 - share) * theta.col(l);
  theta(problem.sigma_row(), j) = std::log(variance) / 2;
  theta(problem.class_row(), j) = log_odds;
  return without(std::move(theta), l);
}

std::pair<Index, Index> closest_pair(const Problem& problem, const Parameters& theta) {
  std::pair<Index, Index> pair(1, 0);
  double least = std::numeric_limits<double>::infinity();
  for (Index j = 0; j < theta.cols(); ++j) {
    for (Index l = 0; l < j; ++l) {
      const double distance = separation(problem, theta.col(j), theta.col(l));
      if (distance < least) {
        least = distance;
        pair = {j, l};
      }
    }
  }
  return pair;
}

Parameters freed(const Problem& problem, const Parameters& theta, Freeing how, Random& random) {
  const Index k = theta.cols();
  Index one = to_index(random.below(to_size(k)));
  Index other = (one + 1 + to_index(random.below(to_size(k - 1)))) % k;
  if (how == Freeing::kMergeClosest) {
    std::tie(one, other) = closest_pair(problem, theta);
  } else if (how == Freeing::kDropSmallest) {
    theta.row(problem.class_row()).minCoeff(&one);
  }
  const bool merge = how == Freeing::kMergeClosest || how == Freeing::kMergeAny;
  return merge ? merged(problem, theta, one, other) : without(theta, one);
}

// The component that holds the most unexplained variance; or one drawn in proportion to that.
Index loosest(const Problem& problem, const Parameters& theta, Random* random) {
  RowVector loose = RowVector::Zero(theta.cols());
  for (const Problem& response : problem.responses()) {
    loose +=
        problem.priors(theta).cwiseProduct(response.sigmas(response.part_of(theta)).cwiseAbs2());
  }
  for (Index j = 0; j < loose.size() && random != nullptr; ++j) {
    loose[j] /= -std::log(random->uniform());
  }
  Index chosen = 0;
  loose.maxCoeff(&chosen);
  return chosen;
}

// A part moves `shift` σ along a random direction, and has these multiples of the σ and the weight.
struct Part {
  double shift;
  double sigma;
  double weight;
};

std::array<Part, 2> parts_of(Splitting how, Random& random) {
  if (how == Splitting::kTwins) {
    return {{{.shift = 0.15, .sigma = 0.98, .weight = 0.5}, {-0.15, 1, 0.5}}};
  }
  if (how == Splitting::kHalves) {
    return {{{.shift = 0.6, .sigma = 0.8, .weight = 0.5}, {-0.6, 0.8, 0.5}}};
  }
  if (how == Splitting::kCore) {
    return {{{.shift = 0.1, .sigma = 0.5, .weight = 0.4}, {-0.1, 1.2, 0.6}}};
  }
  const double shift = 1 + 2 * random.uniform();
  const Part offshoot =
      how == Splitting::kOffshoot
          ? Part{.shift = shift, .sigma = 0.3 + 1.5 * random.uniform(), .weight = 0.1}
          : Part{.shift = shift, .sigma = 1 + random.uniform(), .weight = 0.005};
  return {{{0, 1, 1 - offshoot.weight}, offshoot}};
}

// There can be no narrow core if the classes share their σ.
Parameters split(const Problem& problem, Parameters theta, Index j, Splitting how, Random& random) {
  if (problem.is_joint()) {
    return by_parts(problem, [&](const Problem& part) {
      return split(part, part.part_of(theta), j, how, random);
    });
  }
  const std::array<Part, 2> parts = parts_of(
      how == Splitting::kCore && problem.sigma_tied() ? Splitting::kOffshoot : how, random);
  const Vector offset = random_direction(problem, random) * std::exp(theta(problem.sigma_row(), j));
  theta.conservativeResize(Eigen::NoChange, theta.cols() + 1);
  // On its bound, a shape's gradient is too flat to leave by.
  theta.col(j).segment(problem.shape_row(), problem.family_shapes()) =
      problem.pooled(1).col(0).segment(problem.shape_row(), problem.family_shapes());
  theta.rightCols(1) = theta.col(j);
  for (const auto& [column, part] : {std::pair(j, parts[0]), {theta.cols() - 1, parts[1]}}) {
    theta.col(column).head(problem.terms()) += part.shift * offset;
    theta(problem.sigma_row(), column) += std::log(part.sigma);
    theta(problem.class_row(), column) += std::log(part.weight);
  }
  return theta;
}

}  // namespace

Parameters make_move(const Problem& problem, const Parameters& theta, std::size_t number,
                     Random& random, const SearchRules& rules) {
  MoveKind kind = kMoveTurns[number % kMoveTurns.size()];
  if ((kind.splitting == Splitting::kCore && !rules.cores) ||
      (kind.splitting == Splitting::kOffshoot && !rules.offshoots)) {
    kind.splitting = Splitting::kHalves;
  }
  Parameters fewer = freed(problem, theta, kind.freeing, random);
  const Index j = loosest(problem, fewer, number < kGreedyMoves ? nullptr : &random);
  Parameters moved = split(problem, std::move(fewer), j, kind.splitting, random);
  // With nested terms, it matters which class is in which column.
  for (Index column = 1; column < moved.cols() && problem.map.restrictions(); ++column) {
    moved.col(column).swap(moved.col(to_index(random.below(to_size(column + 1)))));
  }
  return moved;
}

Parameters flat_move(const Problem& problem, const Parameters& theta, double place) {
  constexpr double kLogShare = -3;  // The new class has about 5% of the largest one's weight.
  const auto [j, l] = closest_pair(problem, theta);
  Parameters moved = theta;
  moved.leftCols(theta.cols() - 1) = merged(problem, theta, j, l);
  moved.rightCols(1) = moved.col(0);
  flatten(problem, moved, theta.cols() - 1, place);
  widen_for_small_sites(problem, moved, theta.cols() - 1);
  moved.rightCols(1)(problem.class_row(), 0) =
      moved.row(problem.class_row()).maxCoeff() + kLogShare;
  return moved;
}

Parameters grow(const Problem& problem, const Parameters& theta, std::size_t number,
                Random& random) {
  constexpr std::array<Splitting, kFirstGrowths> kFirst = {Splitting::kTwins, Splitting::kHalves,
                                                           Splitting::kOffshoot};
  if (number < kFirst.size()) {
    return split(problem, theta, loosest(problem, theta, nullptr), kFirst[number], random);
  }
  // The loosest component may hold only outliers, so each has its turn.
  constexpr std::array kLater = {Splitting::kRareOffshoot, Splitting::kHalves,
                                 Splitting::kRareOffshoot, Splitting::kCore};
  const std::size_t later = number - kFirst.size();
  const std::size_t k = to_size(theta.cols());
  return split(problem, theta, to_index(later % k), kLater[later / k % kLater.size()], random);
}

}  // namespace wmlr
