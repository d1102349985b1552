#include "estimate/search/budget.hpp"

#include <algorithm>
#include <cstdint>

#include "estimate/optimize/penalty.hpp"
#include "estimate/search/tuning.hpp"
#include "model/families/effects.hpp"

namespace wmlr {
namespace {

// A wave has the usual number of candidates, or more for as long as a round stays cheap, or fewer
// if a round would be dear. Groups make many optima, so they may spend more. Costs are nanoseconds.
constexpr double kCheapRound = 2e6;
constexpr double kDearRound = 3e7;
constexpr double kGroupedFactor = 4;
constexpr double kSmallestWave = 4;
constexpr double kLargestWave = 96;
double usual_wave(std::size_t k) { return static_cast<double>(6 + 2 * k); }

// A narrow, flat class draws only a start that is near its level, so many levels are tried.
constexpr double kFlatLevels = 24;

constexpr std::size_t kFirstHalving = 24;
constexpr std::size_t kBriefFirstHalving = 16;
constexpr std::size_t kBriefRounds = 50;
constexpr std::size_t kRivalRounds = 60;
constexpr std::size_t kIdleWaves = 3;
constexpr std::size_t kBriefIdleWaves = 1;

// Each wave may find one more class, so a search may have k more waves than these.
constexpr std::size_t kSpareWaves = 10;
constexpr std::size_t kBriefSpareWaves = 2;

constexpr double kOutclassedScore = 10;
constexpr double kReachInPrices = 0.5;

// A rough fit to the nanoseconds that one candidate takes in a round. For each class it has the
// solver's own algebra, and then each row's density, products with x, and share of the Gram matrix.
double round_cost(const Problem& problem, std::size_t k, double fraction) {
  if (problem.is_joint()) {
    double cost = 0;
    for (const Problem& part : problem.parts) {
      cost += round_cost(part, k, fraction);
    }
    return cost;
  }
  const auto width = static_cast<double>(problem.dimensions.width());
  const double algebra = 4000 + width * width * (2 + width / 20);
  const bool simple = problem.outline(QueryKind::kGradient, 1).is_plain_normal() ||
                      problem.family.own_parameters() == 0;
  const bool numerical =
      !problem.measurement.exact() && problem.family.interval_kernel() == nullptr;
  const Query query = problem.outline(QueryKind::kGradient, 1);
  const std::size_t nodes =
      query.needs_quadrature() ? quadrature_nodes(query.effects, query.quadrature).size() : 0;
  const double density = query.family().traits.variant.serial
                             ? 250
                             : (simple      ? 4
                                : numerical ? 200
                                            : 16) *
                                   static_cast<double>(1 + 3 * nodes);
  const double per_row = density + width / 4 + width * width / 200;
  const double rows = static_cast<double>(problem.totals.rows) * fraction;
  return static_cast<double>(k) * (algebra + rows * per_row);
}

}  // namespace

Budget budget_for(const Problem& problem, std::size_t k, double fraction, bool brief,
                  double score_to_beat, const SearchRules& rules) {
  const double cost = round_cost(problem, k, fraction);
  const double usual = usual_wave(k);
  const double least = std::clamp(kDearRound / cost, kSmallestWave, usual);
  const double most = rules.wide_waves ? std::max(usual, kLargestWave) : usual;
  const double cheap = kCheapRound / cost;
  const double wave =
      std::clamp(cheap * (problem.totals.grouped ? kGroupedFactor : 1), least, most);

  // The score is −2 × the objective per row of evidence, plus the price of the parameters.
  const double per_gradient = problem.evidence_weight / 2;
  const double reach = out_of_reach_above(problem, k, score_to_beat);
  return {.wave = static_cast<std::size_t>(wave),
          .flat_moves = static_cast<std::size_t>(std::min({kFlatLevels, cheap, most})),
          .halving = brief ? kBriefFirstHalving : kFirstHalving,
          .rounds = brief ? kBriefRounds : SIZE_MAX,
          .rival_rounds = brief || !rules.close_rivals ? 0 : kRivalRounds,
          .idle_waves = brief ? kBriefIdleWaves : kIdleWaves,
          .waves = k + (brief ? kBriefSpareWaves : kSpareWaves),
          .least_gain = brief ? price_of_one_more(problem, k) * per_gradient
                              : tuning::kSameOptimum * problem.evidence_weight,
          .bar = fraction < 1 ? -HUGE_VAL : (bounded_score(problem, 0, k) - reach) * per_gradient};
}

bool rounds_are_cheap(const Problem& problem, std::size_t k, double fraction) {
  return round_cost(problem, k, fraction) <= kCheapRound;
}

double price_of_one_more(const Problem& problem, std::size_t k) {
  return bounded_score(problem, 0, k + 1) - bounded_score(problem, 0, k);
}

double outclassed_above(double score_to_beat) { return score_to_beat + kOutclassedScore; }

double out_of_reach_above(const Problem& problem, std::size_t k, double score_to_beat) {
  return score_to_beat + std::max(kOutclassedScore, kReachInPrices * price_of_one_more(problem, k));
}

}  // namespace wmlr
