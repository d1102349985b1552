// The search's own parts: the race, the budget, the subsamples and the phases.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "common/searching.hpp"
#include "estimate/optimize/penalty.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/search/subsample.hpp"

namespace wmlr::trial {
namespace {

struct Scene {
  explicit Scene(const SimulateOptions& setting, const FitOptions& options)
      : data(simulate(setting)), rounds(data.sites(1), data.truth.specification, options) {}

  std::vector<double> answer(const std::vector<Query>& queries) {
    std::vector<double> sums;
    for (const Query& query : queries) {
      std::ranges::copy(rounds.ask(query), std::back_inserter(sums));
    }
    return sums;
  }

  // The optimum beside the truth, from one plain climb that no race has touched.
  Climb from_truth(double fraction = 1) {
    Climb climb(problem, kEm, problem.from_model(data.truth), {fraction, true});
    while (climb.change() > 1e-7 && climb.rounds() < 500) {
      climb.accept(rounds.ask(climb.query()));
    }
    return climb;
  }

  double true_score() {
    return bounded_score(problem, from_truth().value(), data.truth.components.size());
  }

  Simulation data;
  Rounds rounds;
  const Problem& problem = rounds.problem();
};

FitOptions searching(std::size_t k, std::size_t k_max = 0) {
  FitOptions options;
  options.k = k;
  options.k_max = std::max(k, k_max);
  options.threads = 1;
  return options;
}

class Racing : public testing::Test {
 protected:
  void enter(const Parameters& theta, std::size_t starts = 1) {
    race_.enter({Climb(problem_, kEm, theta, race_.target()), starts});
  }

  void enter_random(std::size_t count) {
    for (std::size_t made = 0; made < count; ++made) {
      enter(make_start(problem_, 3, 1, {}, random_, rules_));
    }
  }

  // A site withholds the sums of the first `withheld` candidates.
  void run_round(std::size_t withheld = 0) {
    std::vector<Query> queries;
    race_.add_queries(queries);
    std::vector<double> sums = scene_.answer(queries);
    std::fill_n(sums.begin(), withheld * reply_size(queries[0], problem_.dimensions), NAN);
    std::span<const double> rest = sums;
    race_.accept(rest, budget_);
    EXPECT_TRUE(rest.empty());
  }

  std::size_t run_to_end() {
    std::size_t rounds = 0;
    for (; !race_.running().empty(); ++rounds) {
      run_round();
    }
    return rounds;
  }

  // Two components share one class, and the third spans the other two.
  Parameters trap() const {
    Parameters theta = truth_;
    theta.col(2) = (truth_.col(1) + truth_.col(2)) / 2;
    theta(problem_.sigma_row(), 2) = 0;
    theta.col(1) = theta.col(0);
    theta(0, 1) += 0.01;
    return theta;
  }

  Scene scene_{{.n = 600, .d = 2, .k = 3, .norm = 10, .intercept = true}, searching(3)};
  const Problem& problem_ = scene_.problem;
  Parameters truth_ = problem_.from_model(scene_.data.truth);
  SearchRules rules_;
  Budget budget_ = budget_for(problem_, 3, 1, false, HUGE_VAL, rules_);
  Race race_{problem_, 3, {1, true}, rules_};
  Random random_{1};
};

TEST_F(Racing, MergesCandidatesThatMeetAndCountsOnlyTheirStarts) {
  Parameters swapped = truth_;
  swapped.col(0).swap(swapped.col(2));
  enter(truth_);
  enter(swapped);
  enter(truth_, 0);
  run_round();
  EXPECT_EQ(race_.running().size(), 1);
  run_to_end();
  ASSERT_EQ(race_.optima().size(), 1);
  EXPECT_EQ(race_.optima()[0].starts, 2);
  EXPECT_NEAR(race_.best_settled(), scene_.from_truth().value(), 0.01);
}

TEST_F(Racing, HalvesAWaveWheneverItsRoundsDoubleAndKeepsTheBetterHalf) {
  rules_.merging = rules_.pacing = false;
  budget_.halving = 1;
  enter_random(32);
  double best = -HUGE_VAL;
  for (const Candidate& candidate : race_.running()) {
    Climb alone = candidate.climb;
    alone.accept(scene_.rounds.ask(alone.query()));
    best = std::max(best, alone.value());
  }
  run_round();
  EXPECT_EQ(race_.best_running(), best);
  std::vector<std::size_t> running;
  for (int round = 1; round <= 4; ++round, run_round()) {
    running.push_back(race_.running().size());
  }
  EXPECT_EQ(running, (std::vector<std::size_t>{16, 8, 8, 4}));
}

TEST_F(Racing, HalvesEachWaveApartFromTheOthers) {
  rules_.merging = rules_.pacing = false;
  budget_.halving = 2;
  enter_random(8);
  run_round();
  enter_random(8);
  run_round();
  EXPECT_EQ(race_.running().size(), 4 + 8);
}

TEST_F(Racing, DropsACandidateThatIsTooSlowToPassTheBestOptimum) {
  enter(trap());
  const std::size_t alone = run_to_end();
  const double trapped = race_.best_settled();
  race_ = Race(problem_, 3, {1, true}, rules_);
  enter(truth_);
  run_to_end();
  ASSERT_GT(race_.best_settled(), trapped + 50);
  enter(trap());
  EXPECT_LT(run_to_end(), alone);
  EXPECT_EQ(race_.optima().size(), 1);
}

TEST_F(Racing, RanksTheLeaderWhereItStandsIfItCannotReachTheBar) {
  budget_.bar = scene_.from_truth().value();
  enter(trap());
  EXPECT_LE(run_to_end(), 10);
  ASSERT_EQ(race_.optima().size(), 1);
  EXPECT_LT(race_.best_settled(), budget_.bar - 50);
}

TEST_F(Racing, RanksEveryCandidateWhenItsRoundsAreSpent) {
  budget_.rounds = 2;
  enter_random(3);
  EXPECT_EQ(run_to_end(), 2);
  ASSERT_EQ(race_.optima().size(), 3);
  EXPECT_GT(race_.optima()[0].climb.value(), race_.optima()[1].climb.value());
  EXPECT_GT(race_.optima()[1].climb.value(), race_.optima()[2].climb.value());
}

TEST_F(Racing, GoesOnWithoutTheCandidatesThatASiteRefuses) {
  enter_random(2);
  enter(truth_);
  run_round(2);
  run_to_end();
  EXPECT_EQ(race_.refusals().starts, 2);
  EXPECT_EQ(race_.failed_starts(), 2);
  EXPECT_EQ(race_.winner().starts, 1);
}

TEST(Budget, HasItsBarAtTheScoreThatIsOutOfReach) {
  const Scene scene({.n = 20'000, .d = 3}, searching(2));
  const double price = 5 * std::log(20'000);  // Three coefficients, a σ and a weight.
  EXPECT_NEAR(price_of_one_more(scene.problem, 2), price, 1e-9);
  const Budget brief = budget_for(scene.problem, 2, 1, true, 1000, {});
  EXPECT_NEAR(bounded_score(scene.problem, brief.bar, 2), 1000 + price / 2, 1e-9);
  EXPECT_NEAR(brief.least_gain, price / 2, 1e-9);
  EXPECT_EQ(budget_for(scene.problem, 2, 0.125, true, 1000, {}).bar, -HUGE_VAL);
}

TEST(Budget, HasWiderWavesWhereRoundsAreCheaper) {
  const Scene scene({.n = 20'000, .d = 40}, searching(3));
  const auto wave = [&](double fraction) {
    return budget_for(scene.problem, 3, fraction, false, HUGE_VAL, {}).wave;
  };
  EXPECT_EQ(wave(1), 6 + 2 * 3);
  EXPECT_GT(wave(0.01), 2 * wave(1));
}

TEST(Subsample, IsAPowerOfTwoOfAtLeast3000RowsAndAtMostAnEighth) {
  EXPECT_EQ(first_fraction(Scene({.n = 23'000}, searching(2)).problem, 2), 1);
  const Scene large({.n = 100'000}, searching(2));
  EXPECT_EQ(first_fraction(large.problem, 2), 1.0 / 32);
  EXPECT_EQ(first_fraction(large.problem, 1), 1);
  EXPECT_EQ(next_fraction(1.0 / 64), 1.0 / 8);
  EXPECT_EQ(next_fraction(1.0 / 32), 1);
}

TEST(Subsample, DoesNotShowAClassOfWhichItHoldsFewRows) {
  Scene scene({.n = 8000, .weights = {95, 5}, .norm = 10}, searching(2));
  EXPECT_TRUE(shows_every_class(scene.problem, scene.from_truth()));
  EXPECT_FALSE(shows_every_class(scene.problem, scene.from_truth(0.125)));
}

TEST(Phases, EndAfterOneWaveOfStartsIfTheyAgree) {
  Scene scene({.n = 600, .d = 2, .norm = 10}, searching(2));
  const Searched found = run_search(scene.rounds, {.wide_waves = false});
  EXPECT_NEAR(found.score, scene.true_score(), 0.01);
  EXPECT_EQ(found.solutions[0]->search.starts, 6 + 2 * 2);
}

TEST(Phases, MakeOnlyTheStartsThatTheUserNames) {
  FitOptions options = searching(4);
  options.starts = 3;
  Scene scene({.n = 300, .d = 2}, options);
  const Searched found = run_search(scene.rounds);
  EXPECT_EQ(found.solutions[0]->search.starts, 3);
  EXPECT_LE(found.passes, static_cast<double>(3 * found.rounds));
}

TEST(Phases, FindByMovesAndRestartsWhatTheFirstStartsMiss) {
  const SearchRules starts_alone{.moves = false, .wide_waves = false, .restarts = false};
  std::size_t missed = 0;
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    Scene scene({.n = 300, .d = 8, .k = 4, .x = PredictorLaw::kLogNormal, .seed = seed},
                searching(4));
    const double enough = scene.true_score() + 1;
    missed += run_search(scene.rounds, starts_alone).score > enough ? 1 : 0;
    EXPECT_LT(run_search(scene.rounds, {.wide_waves = false}).score, enough) << seed;
  }
  EXPECT_GT(missed, 0);
}

TEST(Phases, SearchLargeDataOnASubsampleAndEndOnAllTheRows) {
  Scene scene({.n = 25'000, .d = 2, .norm = 10}, searching(2));
  const Searched sampled = run_search(scene.rounds, {.wide_waves = false});
  EXPECT_NEAR(sampled.score, scene.true_score(), 0.01);
  EXPECT_LT(sampled.passes,
            run_search(scene.rounds, {.wide_waves = false, .subsamples = false}).passes / 3);
}

TEST(Phases, SpendLessOnASurplusKAndChooseTheSame) {
  Scene scene({.n = 1200, .d = 2, .norm = 10}, searching(2, 4));
  const Searched brief = run_search(scene.rounds, {.wide_waves = false});
  const Searched full = run_search(scene.rounds, {.wide_waves = false, .competition = false});
  EXPECT_NEAR(brief.score, scene.true_score(), 0.01);
  EXPECT_NEAR(full.score, brief.score, 0.01);
  EXPECT_LT(brief.passes, full.passes / 2);
}

// Another shape's score may arrive while the sums of this one are under way.
TEST(Phases, HeedARivalOnlyFromTheNextRound) {
  Scene scene({.n = 200, .d = 2}, searching(3, 4));
  const auto last_fit = [&scene](std::size_t told_in, bool midway) {
    std::vector<std::unique_ptr<Solver>> searches;
    for (const std::size_t k : {3, 4}) {
      searches.push_back(
          std::make_unique<Search>(scene.problem, k, Matrix(), SearchRules{.wide_waves = false}));
    }
    RangeOfK range(scene.problem, std::move(searches), false);
    Request request;
    request.dimensions = scene.problem.dimensions;
    for (std::size_t round = 1; round <= told_in; ++round) {
      range.add_queries(request);
      if (midway && round == told_in) {
        range.set_rival_scores({-1e9});
      }
      range.accept(scene.answer(std::exchange(request.queries, {})));
    }
    return range.solvers().back()->solution().value().theta;
  };
  for (const std::size_t round : {40, 55, 70}) {
    EXPECT_EQ(last_fit(round, true), last_fit(round, false)) << round;
  }
}

}  // namespace
}  // namespace wmlr::trial
