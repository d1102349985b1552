#include "estimate/inference/choice.hpp"

#include <gtest/gtest.h>

#include "common/rounds.hpp"

namespace wmlr::trial {
namespace {

// Its classes are far apart, of equal size, and sound.
Solution solution_of(const Problem& problem, Index k, double score, double log_likelihood) {
  Solution solution;
  solution.theta = problem.pooled(k);
  solution.theta.row(0).setLinSpaced(k, 0, 3 * static_cast<double>(k - 1));
  solution.mass = RowVector::Constant(k, problem.totals.weight / static_cast<double>(k));
  solution.score = score;
  solution.history = {{.log_likelihood = log_likelihood}};
  solution.converged = true;
  return solution;
}

// The fit that is chosen is the one whose diagnostics are asked for.
std::size_t chosen_k(const Problem& problem, std::vector<Solution> solutions) {
  charge_for_idle_components(problem, solutions);
  const std::vector<Query> queries = Choice(problem, solutions).queries();
  return std::ranges::find(queries, QueryKind::kDiagnostics, &Query::kind)->k;
}

TEST(Choice, PassesOverABetterScoreWhoseFitIsNoLikelierOrReachedNoMaximum) {
  const Simulation data = simulate({.n = 300, .intercept = true});
  FitOptions options;
  options.k = 1;
  options.k_max = 2;
  const Rounds rounds({data.table()}, data.truth.specification, options);
  const Problem& problem = rounds.problem();
  const Solution one = solution_of(problem, 1, 1000, -490);
  Solution two = solution_of(problem, 2, 950, -450);
  EXPECT_EQ(chosen_k(problem, {one, two}), 2U);
  EXPECT_EQ(chosen_k(problem, {one, solution_of(problem, 2, 950, -491)}), 1U);
  two.gave_up = true;
  EXPECT_EQ(chosen_k(problem, {one, two}), 1U);
}

}  // namespace
}  // namespace wmlr::trial
