#include <gtest/gtest.h>

#include "privacy/cohorts.hpp"
#include "wmlr/error.hpp"
#include "wmlr/report.hpp"

namespace wmlr::privacy {
namespace {

TEST(Ranks, HaveAMeanOfZeroInEachFamilyOfCounts) {
  for (const Family* family : {&poisson_family(), &binomial_family()}) {
    const Conditional law{.eta = -0.8, .trials = 4};
    double mean = 0;
    for (int y = 0; y <= (family->has_trials() ? 4 : 40); ++y) {
      mean += std::exp(family->log_density(y, law)) * rank_of(*family, y, law);
    }
    EXPECT_NEAR(mean, 0, 1e-12);
  }
}

// Were the noise left out of the errors, the intervals would cover about two thirds.
TEST(PrivateFit, HasIntervalsThatIncludeTheNoise) {
  Accuracy total;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const Cohort cohort = draw_planes({1500, 1, 2, 1}, seed);
    const Accuracy own = accuracy_of(fit_cohort(cohort, 1, 1, seed), cohort);
    total.intervals += own.intervals;
    total.covered += own.covered;
  }
  EXPECT_GE(total.intervals, 54U);
  EXPECT_GE(static_cast<double>(total.covered), 0.9 * static_cast<double>(total.intervals));
}

TEST(PrivateFit, FindsTwoClassesInEachFamily) {
  std::size_t covered = 0;
  for (const Cohort& cohort :
       {draw_planes({3000, 1, 2}, 1), draw_planes({3000, 1, 1, 2, "poisson", 0.5}, 1),
        draw_planes({1000, 3, 1, 2, "binomial", 0.5}, 1)}) {
    const Model model = fit_cohort(cohort, 2, 3, 1);
    const Accuracy accuracy = accuracy_of(model, cohort);
    EXPECT_LT(accuracy.error, 0.15) << cohort.specification.family;
    covered += accuracy.covered;
    EXPECT_NEAR(model.components[0].weight, 0.5, 0.06);
    EXPECT_EQ(to_json(model_from_json(to_json(model))), to_json(model));
  }
  EXPECT_GE(covered, 11U);  // Of 14 intervals at 95%, fewer cover once in 240 times.
}

TEST(PrivateFit, ChoosesKInTheDatasOwnUnits) {
  const Cohort cohort = draw_patients(3000, 1);
  const Model model = fit_cohort(cohort, kChooseK, 4, 1);
  EXPECT_LT(accuracy_of(model, cohort).error, 2);
  EXPECT_NEAR(model.components[0].sigma, 8, 0.8);
}

TEST(PrivateFit, SaysSoWhereItWouldReportNoise) {
  for (const Cohort& cohort :
       {draw_planes({2000, 1, 1, 1}, 1), draw_planes({2000, 1, 1, 2, "normal", 0.3}, 1)}) {
    const Model model = fit_cohort(cohort, 2, 1, 1);
    EXPECT_EQ(model.components.size(), 1U);
    EXPECT_NE(summary(model).find("shows no more than one class"), std::string::npos);
  }
  EXPECT_THROW(fit_cohort(draw_planes({100, 1, 1}, 1), 2, 1, 1), FitError);
}

TEST(PrivateFit, NeedsAnExactSampler) {
  const Cohort cohort = draw_planes({100, 1, 1}, 1);
  EXPECT_THROW(fit_privately({cohort.table()}, cohort.specification, {}, {1, {}, cohort.facts}),
               InputError);
}

}  // namespace
}  // namespace wmlr::privacy
