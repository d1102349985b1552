// An option that can have no effect is refused, by its name.
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "fit/everyday.hpp"
#include "front/helpers.hpp"
#include "wmlr/questions.hpp"

namespace wmlr::trial {
namespace {

testing::AssertionResult is_idle(const auto& run, const std::string& flag) {
  return refuses(run, flag + " has no effect");
}

TEST(IdleOptions, OfAFitAreRefused) {
  const Frame frame = rated(on_lines(60, kCrossingLines), 9);
  const Specification plain{"y ~ x"};
  const Specification counts{.formula = "y ~ x", .family = "poisson"};
  const auto expect_idle = [&](const std::string& flag, const Specification& specification,
                               void (*set)(FitOptions&)) {
    FitOptions options;
    options.k = 2;
    set(options);
    EXPECT_TRUE(is_idle([&] { frame.fit(specification, options); }, flag));
  };
  expect_idle("--lambda", plain, [](FitOptions& o) { o.lambda = 0.1; });
  expect_idle("--level", plain, [](FitOptions& o) {
    o.level = 0.9;
    o.covariance = Covariance::kNone;
  });
  expect_idle("--level", plain, [](FitOptions& o) {
    o.level = 0.9;
    o.method = Method::kWmlrPaper;
  });
  expect_idle("--replicates", plain, [](FitOptions& o) { o.replicates = 50; });
  expect_idle("--criterion", plain, [](FitOptions& o) { o.criterion = Criterion::kAic; });
  expect_idle("--min-class-size", plain, [](FitOptions& o) { o.min_class_size = 5; });
  expect_idle("--keep-all", plain, [](FitOptions& o) { o.keep_all = true; });
  expect_idle("--df", plain, [](FitOptions& o) { o.constraints.df = 4; });
  expect_idle("--equal-sigma", counts, [](FitOptions& o) { o.constraints.equal_sigma = true; });
  expect_idle("--sigma", counts, [](FitOptions& o) { o.constraints.sigma = 1; });
  expect_idle("--shared", {.formula = "y ~ x", .shared = "0"}, [](FitOptions& /*o*/) {});
  expect_idle("--nested", {.formula = "y ~ x", .nested = "x - x@1"}, [](FitOptions& /*o*/) {});
}

TEST(IdleOptions, AreNotThoseThatServeALoopOverK) {
  const Frame frame = on_lines(60, kCrossingLines);
  FitOptions options = with_k(1);
  options.constraints.equal_sigma = true;
  options.starts = 3;
  const Model model = frame.fit({"y ~ x", "~ x", "x"}, options);
  EXPECT_NEAR(model.criteria.bic, frame.fit({"y ~ x"}, with_k(1)).criteria.bic, 1e-8);
}

TEST(IdleOptions, OfASimulationAreRefused) {
  for (const auto& idle : std::vector<std::pair<std::string, SimulateOptions>>{
           {"--sigma", {.sigmas = {2}, .family = "poisson"}},
           {"--df", {.df = 3}},
           {"--theta", {.family = "poisson", .theta = 3}},
           {"--outlier-share", {.noise = NoiseLaw::kHeavyTailed, .outlier_share = 0.2}},
           {"--point-mass-weight", {.point_mass_weight = 0.5}},
       }) {
    EXPECT_TRUE(is_idle([&] { simulate(idle.second); }, idle.first));
  }
}

TEST(IdleOptions, OfCurvesAreRefused) {
  FitOptions options = with_k(1);
  options.covariance = Covariance::kNone;
  const Model model = on_lines(60, kCrossingLines).fit({"y ~ x + factor(class)"}, options);
  for (const auto& idle : std::vector<std::pair<std::string, CurveOptions>>{
           {"--lowest", {.along = "class", .lowest = 0}},
           {"--highest", {.along = "class", .highest = 1}},
           {"--points", {.along = "class", .points = 7}},
           {"--level", {.along = "x", .level = 0.9}},
       }) {
    EXPECT_TRUE(is_idle([&] { class_curves(model, idle.second); }, idle.first));
  }
}

}  // namespace
}  // namespace wmlr::trial
