#include "search/rivals.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "search/tuning.hpp"

namespace wmlr {

using namespace tuning;

SearchSummary summarise_search(std::span<const Candidate> optima) {
  constexpr std::size_t kMostRivals = 5;
  SearchSummary summary;
  std::vector<Rival>& rivals = summary.rivals;
  for (const Candidate& optimum : optima) {
    const double value = optimum.climb.log_likelihood();
    const double gap = optima[0].climb.log_likelihood() - value;
    const std::size_t starts = optimum.arrivals.starts;
    // Climbs along one flat ridge stop at different places, but are one optimum to the user.
    if (optimum.grade != optima[0].grade) {
      summary.failed += starts;
    } else if (gap < kSameOptimum) {
      summary.reached += starts;
    } else if (!rivals.empty() && rivals.back().log_likelihood - value < kSameOptimum) {
      rivals.back().starts += starts;
    } else if (gap < kRivalGap && rivals.size() < kMostRivals) {
      rivals.push_back({value, starts});
    }
  }
  // What only moves found goes back to the one start from which they came.
  summary.reached = std::max<std::size_t>(summary.reached, 1);
  for (Rival& rival : rivals) {
    rival.starts = std::max<std::size_t>(rival.starts, 1);
  }
  return summary;
}

std::vector<std::string> warn_of_narrow_optimum(const Problem& problem,
                                                std::span<const Candidate> optima) {
  for (const Candidate& optimum : optima) {
    const Climb& climb = optimum.climb;
    const RowVector sigmas = problem.sigmas(climb.theta());
    Index narrowest = 0;
    const double ratio = sigmas.minCoeff(&narrowest) / sigmas.maxCoeff();
    if (optimum.grade == Grade::kNarrow &&
        climb.log_likelihood() > optima[0].climb.log_likelihood() + kRivalGap &&
        !health_of(problem, climb.theta(), climb.mass())[to_size(narrowest)].small) {
      return {
          fmt::format("a fit with k = {} and log-likelihood {:.2f} was set aside because its noise "
                      "levels have a ratio of {:.2g}; lower --min-sigma-ratio to allow it",
                      sigmas.size(), climb.log_likelihood(), ratio)};
    }
  }
  return {};
}

}  // namespace wmlr
