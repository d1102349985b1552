// The search alone, without the rest of a fit. The benchmarks use it too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/rounds.hpp"
#include "estimate/search/range.hpp"
#include "estimate/search/search.hpp"

namespace wmlr::trial {

struct Searched {
  std::vector<std::optional<Solution>> solutions;  // For each k.
  double score = HUGE_VAL;                         // The best of theirs.
  std::size_t rounds = 0;
  double passes = 0;  // Over all the rows, by one candidate each. One over half the rows counts ½.
};

// Searches each k of the problem's options.
inline Searched run_search(Rounds& rounds, const SearchRules& rules = {}) {
  const Problem& problem = rounds.problem();
  const std::size_t first = problem.options.k;
  const std::size_t last = problem.options.k_max.value_or(first);
  const Matrix directions =
      problem.dimensions.predictors > 2 * first
          ? spectral_directions(problem, rounds.ask(spectral_query(problem.residual_coefficients)),
                                last - 1)
          : Matrix();
  std::vector<std::unique_ptr<Solver>> searches;
  for (std::size_t k = first; k <= last; ++k) {
    searches.push_back(std::make_unique<Search>(problem, k, directions, rules));
  }
  RangeOfK range(problem, std::move(searches), false, rules);
  Searched result;
  Request request;
  request.dimensions = problem.dimensions;
  for (range.add_queries(request); !request.queries.empty(); range.add_queries(request)) {
    ++result.rounds;
    std::vector<double> sums;
    for (const Query& query : std::exchange(request.queries, {})) {
      result.passes += query.fraction;
      std::ranges::copy(rounds.ask(query), std::back_inserter(sums));
    }
    range.accept(sums);
  }
  for (const auto& search : range.solvers()) {
    if (const auto& solution = result.solutions.emplace_back(search->solution())) {
      result.score = std::min(result.score, solution->score.value_or(HUGE_VAL));
    }
  }
  return result;
}

}  // namespace wmlr::trial
