// Fits of counts, proportions, heavy tails and random effects.
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "common/family_cases.hpp"
#include "common/recovery.hpp"
#include "fit/agreement.hpp"
#include "front/helpers.hpp"

namespace wmlr::trial {
namespace {

Frame gapminder_frame() {
  std::ifstream file(WMLR_SOURCE_DIR "/examples/data/gapminder.csv");
  Frame frame;
  std::string line;
  std::getline(file, line);
  for (std::size_t row = 0; std::getline(file, line); ++row) {
    std::istringstream cells(line.substr(line.find_first_of("0123456789")));
    double year = 0;
    double life = 0;
    double people = 0;
    double income = 0;
    char comma = 0;
    cells >> year >> comma >> life >> comma >> people >> comma >> income;
    frame["t"].push_back((year - 1980) / 10);
    frame["life"].push_back(life);
    frame["years"].push_back(std::floor(life));
    frame["millions"].push_back(std::floor(people / 1e6));
    frame["lg"].push_back(std::log(income));
    frame["n"].push_back(100);
    frame["country"].push_back(std::floor(static_cast<double>(row) / 12));
  }
  return frame;
}

// R's errors are from the expected information, and hold θ or the variances fixed.
void expect_as_in_r(const Model& model, double log_likelihood, const std::vector<double>& estimates,
                    const std::vector<double>& errors, double error_tolerance) {
  SCOPED_TRACE(name_of(model.specification));
  EXPECT_NEAR(model.criteria.log_likelihood, log_likelihood, 2e-5);
  const Component& line = model.components.at(0);
  for (std::size_t term = 0; term < estimates.size(); ++term) {
    EXPECT_NEAR(line.coefficients.at(term) / estimates[term], 1, 1e-5);
    EXPECT_NEAR(line.uncertainty.value().coefficients[term].std_error / errors[term], 1,
                error_tolerance);
  }
}

// The values are from R 4.2's glm, MASS's glm.nb and lme4's lmer(REML = FALSE).
TEST(OneComponent, IsRsFitInEveryFamily) {
  const Frame frame = gapminder_frame();
  FitOptions one = options_for({.k = 1});
  one.covariance = Covariance::kObserved;
  expect_as_in_r(frame.fit({.formula = "years ~ t", .family = "poisson", .offset = "lg"}, one),
                 -55855.71939, {-4.7670816994, -0.1321721053}, {0.003161880839, 0.001864171304},
                 1e-6);
  expect_as_in_r(frame.fit({.formula = "years ~ t + lg", .family = "binomial", .trials = "n"}, one),
                 -5889.174039, {-2.35138443979, 0.08524541879, 0.33572926154},
                 {0.034954392290, 0.002993933507, 0.004285239624}, 1e-6);
  expect_as_in_r(fit({File{WMLR_SOURCE_DIR "/examples/data/penguins.csv"}},
                     {.formula = "sex ~ bill_depth_mm", .family = "binomial"}, one)
                     .model,
                 -206.4438327, {-7.2280440824, 0.4219086044}, {1.13180252072, 0.06544133929}, 1e-6);

  const Model counts =
      frame.fit({.formula = "millions ~ t + lg", .family = "negative-binomial"}, one);
  expect_as_in_r(counts, -6806.476084, {5.1321203874, 0.2285044883, -0.2253132141},
                 {0.26282591741, 0.02290574943, 0.03185403538}, 0.2);
  EXPECT_NEAR(counts.components[0].theta.value(), 0.4038618991, 1e-6);
  EXPECT_NEAR(counts.components[0].uncertainty.value().theta.value().std_error, 0.01252177301,
              1e-5);

  const Model levels = frame.fit({.formula = "life ~ t", .group = "country", .random = "~ 1"}, one);
  expect_as_in_r(levels, -4929.60854, {59.637391280, 3.259038276}, {0.93199592814, 0.05028871231},
                 1e-5);
  EXPECT_NEAR(levels.components[0].random_covariance.at(0).at(0), 122.2727793, 1e-3);
  const Model slopes =
      frame.fit({.formula = "life ~ t + lg", .group = "country", .random = "~ t"}, one);
  expect_as_in_r(slopes, -4251.435905, {24.985807123, 2.547379574, 4.242785812},
                 {2.0408741789, 0.1456318398, 0.2384232144}, 0.2);
  const Component& line = slopes.components[0];
  EXPECT_NEAR(line.sigma, 2.10052095, 1e-5);
  EXPECT_NEAR(line.random_covariance.at(0).at(0), 52.65560296, 1e-3);
  EXPECT_NEAR(line.random_covariance.at(1).at(0), -3.274996091, 1e-4);
  EXPECT_NEAR(line.random_covariance.at(1).at(1), 2.661102978, 1e-4);
  EXPECT_EQ(slopes.criteria.parameters, 7);
}

FitOptions few_starts(Method method = Method::kAuto) {
  FitOptions options = options_for({}, method);
  options.starts = 8;
  return options;
}

TEST(EveryFamily, GivesOneFitNearTheTruthByEverySolverAndOnAnySplit) {
  const Frame frame = family_frame(500);
  const Frame first = frame.repeated([](std::size_t row) { return row < 150; });
  const Frame rest = frame.repeated([](std::size_t row) { return row >= 150; });
  for (const Specification& specification : family_specifications()) {
    SCOPED_TRACE(name_of(specification));
    const Model model = frame.fit(specification, few_starts());
    const double slope = specification.family == "negative-binomial" ? 1 : 0.5;
    const Component& a = model.components[0];
    const Component& b = model.components[1];
    // A few levels tell less of a slope than the other responses do.
    const double leeway = model.specification.levels.empty()
                              ? 0.25
                              : 3 * std::hypot(a.uncertainty.value().coefficients[1].std_error,
                                               b.uncertainty.value().coefficients[1].std_error);
    EXPECT_NEAR(std::abs(a.coefficients[1] - b.coefficients[1]), 2 * slope, leeway);
    for (const Method method : {Method::kWmlr, Method::kGem}) {
      const Model other = frame.fit(specification, few_starts(method));
      EXPECT_TRUE(other.converged);
      EXPECT_TRUE(same_fit(other, model, 1e-3)) << to_string(method);
    }
    EXPECT_TRUE(
        same_fit(fit({first.table(), rest.table()}, specification, few_starts()).model, model));
    EXPECT_EQ(to_json(model_from_json(to_json(model))), to_json(model));
  }
}

TEST(EveryFamily, ChoosesTheTrueK) {
  const Frame frame = family_frame(400);
  FitOptions options = few_starts();
  options.k = 1;
  options.k_max = 3;
  options.shape = Shape::kPlain;
  for (const Specification& specification : family_specifications()) {
    if (specification.nested.empty() && specification.row_weights.empty() &&
        specification.random != "~ 1") {
      EXPECT_EQ(frame.fit(specification, options).criteria.k, 2) << name_of(specification);
    }
  }
}

// Beside a continuous family, the point mass is the share of zeros and the rest is their own fit.
TEST(PointMass, LeavesTheOtherRowsToTheLines) {
  Frame frame = family_frame(400);
  const Frame others = frame.repeated([&](std::size_t row) { return frame["spend"][row] != 0; });
  const Model whole = frame.fit({.formula = "spend ~ x", .point_mass = 0});
  const Model part = others.fit({"spend ~ x"});
  const double kept = static_cast<double>(others.rows());
  EXPECT_NEAR(whole.components.at(2).weight, 1 - kept / 400, 1e-7);
  EXPECT_NEAR(whole.criteria.log_likelihood,
              part.criteria.log_likelihood + kept * std::log(kept / 400) +
                  (400 - kept) * std::log(1 - kept / 400),
              1e-7);
  EXPECT_EQ(whole.criteria.parameters, part.criteria.parameters + 1);
}

TEST(Nested, TermsAreZeroOrSharedAsNamed) {
  const Frame frame = family_frame(400);
  const Model both = frame.fit({.formula = "heavy ~ x + other", .nested = "other@1,2"});
  EXPECT_NEAR(both.criteria.bic,
              frame.fit({.formula = "heavy ~ x + other", .shared = "other"}).criteria.bic, 1e-6);
  const Model one = frame.fit({.formula = "heavy ~ x + other", .nested = "x@2"});
  EXPECT_EQ(one.components[0].coefficients[1], 0);
  EXPECT_EQ(one.components[0].uncertainty.value().coefficients[1].std_error, 0);
  EXPECT_NEAR(std::abs(one.components[1].coefficients[1]), 0.5, 0.1);
  EXPECT_EQ(one.criteria.parameters, 8);
  const Model mixed =
      frame.fit({.formula = "heavy ~ x + w + offset", .shared = "w", .nested = "offset@1"});
  EXPECT_NEAR(mixed.components[0].coefficients[2], mixed.components[1].coefficients[2], 1e-12);
  EXPECT_EQ(mixed.components[1].coefficients[3], 0);
}

TEST(KnownClasses, StartTheFitAndAreNoPartOfTheModel) {
  const Frame frame = family_frame(400);
  const Model model =
      frame.fit({.formula = "count ~ x", .family = "poisson", .start_classes = "label"});
  EXPECT_EQ(model.search.starts, 1);
  EXPECT_TRUE(same_fit(model, frame.fit({.formula = "count ~ x", .family = "poisson"})));
  EXPECT_TRUE(model.schema.factors.empty());
  Frame partly = frame;
  partly["label"][3] = NAN;
  EXPECT_TRUE(refuses([&] { partly.fit({.formula = "count ~ x", .start_classes = "label"}); },
                      "a class in every row"));
  EXPECT_TRUE(model.specification.start_classes.empty());
}

TEST(HeavyTails, LoseLittleToGrossOutliers) {
  double clean = 0;
  double robust = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    SimulateOptions setting{.n = 1000, .d = 5, .seed = seed};
    const Simulation plain = simulate(setting);
    clean += relative_error(fit_simulated(plain, few_starts()), plain.truth);
    setting.noise = NoiseLaw::kOutliers;
    const Simulation data = simulate(setting);
    Specification specification = data.truth.specification;
    specification.family = "t";
    robust += relative_error(fit(data.sites(1), specification, few_starts()).model, data.truth);
  }
  EXPECT_LT(robust, 1.5 * clean);
}

TEST(Counts, ThatCannotBeAreRefusedWithTheirRow) {
  for (const auto& [value, reason] : {std::pair(-1.0, "is not a count"),
                                      {2.5, "is not a count"},
                                      {0.5, "is a fraction"},
                                      {13.0, "has more successes than trials"}}) {
    Frame frame = family_frame(50);
    frame["successes"][6] = value;
    const auto run = [&] {
      frame.fit({.formula = "successes ~ x", .family = "binomial", .trials = "trials"});
    };
    EXPECT_TRUE(refuses(run, "row 7"));
    EXPECT_TRUE(refuses(run, reason));
  }
}

TEST(Offset, MayBeALogButNotAnExposureItself) {
  Frame frame = family_frame(200);
  frame.derive("hours", [&](std::size_t row) { return 100 * std::exp(frame["offset"][row]); });
  const auto with = [&](const char* offset) {
    return frame.fit({.formula = "count ~ x", .family = "poisson", .offset = offset}, few_starts());
  };
  EXPECT_NEAR(with("log(hours)").components[0].coefficients[0],
              with("offset").components[0].coefficients[0] - std::log(100), 1e-6);
  EXPECT_TRUE(refuses([&] { with("hours"); }, "--offset 'log(hours)'"));
}

TEST(RandomTerm, GivesTheModelOfTheOptions) {
  const Frame frame = gapminder_frame();
  const FitOptions one = options_for({.k = 1});
  EXPECT_EQ(
      to_json(frame.fit({"life ~ t + (1 + t | country)"}, one)),
      to_json(frame.fit({.formula = "life ~ t", .group = "country", .random = "~ 1 + t"}, one)));
}

TEST(Families, NameWhatTheDataCannotSupport) {
  Frame frame = family_frame(200);
  const FitOptions one = options_for({.k = 1});
  frame.derive("yes", [&](std::size_t row) { return frame["x"][row] > 0; });
  EXPECT_TRUE(refuses([&] { frame.fit({.formula = "yes ~ 1", .family = "binomial"}); },
                      "cannot be identified"));
  EXPECT_TRUE(warns(frame.fit({.formula = "yes ~ other", .family = "binomial"}, few_starts()),
                    "few-trials"));
  const Model separated = frame.fit({.formula = "yes ~ x", .family = "binomial"}, one);
  EXPECT_TRUE(warns(separated, "separation"));
  EXPECT_TRUE(std::isfinite(separated.components[0].coefficients[1]));

  Frame far = frame;
  far.derive("yes", [&](std::size_t row) { return frame["x"][row] + frame["other"][row] > 0; });
  far["x"][0] = 500;
  far["yes"][0] = 1;
  EXPECT_FALSE(warns(far.fit({.formula = "yes ~ x", .family = "binomial"}, one), "separation"));

  const Model even = frame.fit({.formula = "w ~ x", .family = "negative-binomial"}, one);
  EXPECT_TRUE(warns(even, "upper-boundary", 1, "theta"));
  EXPECT_GT(even.components[0].uncertainty.value().coefficients[1].std_error, 0);
  const Model alike = frame.fit({.formula = "w ~ x", .group = "group", .random = "~ 1"}, one);
  EXPECT_TRUE(warns(alike, "singular-random-effects"));
  const Uncertainty errors = alike.components[0].uncertainty.value();
  EXPECT_TRUE(std::isnan(errors.random_covariance[0][0].std_error));
  EXPECT_GT(errors.sigma.std_error, 0);

  EXPECT_TRUE(warns(frame.fit({"yes ~ other"}, one), "binary-response"));
  EXPECT_TRUE(warns(frame.fit({"count ~ x"}, one), "count-response"));
  EXPECT_TRUE(
      refuses([&] { frame.fit({.formula = "count ~ x", .family = "poisson", .random = "~ 1"}); },
              "--random needs"));
  EXPECT_TRUE(refuses([&] { frame.fit({.formula = "heavy ~ x", .point_mass = 0}); },
                      "no row has that response"));
}

}  // namespace
}  // namespace wmlr::trial
