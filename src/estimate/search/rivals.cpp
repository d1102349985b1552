#include "estimate/search/rivals.hpp"

#include <algorithm>

#include "estimate/optimize/penalty.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {

using namespace tuning;

void add_rivals(const Problem& problem, const Race& race, Solution& solution) {
  constexpr std::size_t kMostRivals = 5;
  const std::size_t k = to_size(problem.components(solution.theta));
  SearchSummary& summary = solution.search;
  const Candidate& winner = race.winner();
  double last_gap = HUGE_VAL;
  for (const Candidate& optimum : race.optima()) {
    const double gap = (winner.climb.value() - optimum.climb.value()) / problem.evidence_weight;
    const std::size_t starts = optimum.starts;
    if (std::abs(gap) < kSameOptimum) {
      // Climbs along one flat ridge stop at different places, but are one optimum to the user.
      summary.reached += starts;
    } else if (std::abs(gap - last_gap) < kSameOptimum) {
      summary.rivals.back().starts += starts;
    } else if (gap < kRivalGap && summary.rivals.size() < kMostRivals) {
      summary.rivals.push_back({0, starts, bounded_score(problem, optimum.climb.value(), k)});
      solution.rivals.push_back(optimum.climb.theta());
      last_gap = gap;
    }
  }
  // What only moves found goes back to the one start from which they came.
  summary.reached = std::max<std::size_t>(summary.reached, 1);
  for (Rival& rival : summary.rivals) {
    rival.starts = std::max<std::size_t>(rival.starts, 1);
  }
}

}  // namespace wmlr
