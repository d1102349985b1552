// --objective wasserstein, as a caller sees it.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "analyse/simulate/recovery.hpp"
#include "base/random.hpp"
#include "common/frame.hpp"
#include "engine/sites/agreement.hpp"
#include "engine/sites/local_federation.hpp"
#include "estimate/session/session.hpp"
#include "estimate/shapes/witness.hpp"
#include "front/helpers.hpp"
#include "wmlr/check.hpp"
#include "wmlr/report.hpp"
#include "wmlr/transport.hpp"

namespace wmlr {
namespace {

FitOptions nearest(std::size_t k) {
  FitOptions options;
  options.k = k;
  options.objective = Objective::kWasserstein;
  return options;
}

// y = 1 + 2 x1 + noise
template <typename Noise>
trial::Frame line_with(std::size_t rows, const Noise& noise) {
  trial::Frame frame(simulate({.n = rows, .d = 1, .k = 1}));
  Random random(7);
  frame.derive("y", [&](std::size_t row) { return 1 + 2 * frame["x1"][row] + noise(random); });
  return frame;
}

// For models of y ~ x1, by the trapezoid rule over x1 ~ N(0, 1).
double true_distance(const Model& truth, const Model& model) {
  double sum = 0;
  for (int node = -4; node <= 4; ++node) {
    const double x = 0.75 * node;
    const auto law = [x](const Model& of) {
      NormalMixture mixture;
      for (const Component& component : of.components) {
        mixture.weights.push_back(component.weight);
        mixture.means.push_back(component.coefficients[0] + component.coefficients[1] * x);
        mixture.sigmas.push_back(component.sigma);
      }
      return mixture;
    };
    sum += 0.75 * std::exp(-x * x / 2) * std::pow(wasserstein_distance(law(truth), law(model)), 2);
  }
  return std::sqrt(sum / std::sqrt(2 * std::numbers::pi));
}

// By a compass search of the exact distance.
double least_true_distance(const Simulation& data, Model model) {
  double least = true_distance(data.truth, model);
  for (double step = 0.4; step > 0.02;) {
    const double before = least;
    for (Component& component : model.components) {
      for (double* entry : {&component.coefficients.front(), &component.coefficients.back(),
                            &component.sigma, &component.weight}) {
        for (const double move : {step, -step}) {
          const double old = *entry;
          *entry = entry == &component.weight || entry == &component.sigma ? old * std::exp(move)
                                                                           : old + move;
          const double distance = true_distance(data.truth, model);
          *entry = distance < least ? *entry : old;
          least = std::min(least, distance);
        }
      }
    }
    step /= least < 0.999 * before ? 1 : 2;
  }
  return least;
}

// The nearest normal law to ±1 has σ = E|Z|, where the likelihood's has σ = 1.
TEST(WassersteinObjective, OneLineHasTheClosedForm) {
  const Model model = line_with(3000, [](Random& random) {
                        return (random.uniform() < 0.5 ? -1 : 1) + 0.005 * random.normal();
                      }).fit({"y ~ x1"}, nearest(1));
  const double sigma = std::sqrt(2 / std::numbers::pi);
  EXPECT_NEAR(model.components[0].sigma, sigma, 0.01);
  EXPECT_NEAR(model.components[0].coefficients[1], 2, 0.01);
  ASSERT_TRUE(model.distance);
  EXPECT_NEAR(model.distance->estimate, std::sqrt(1 - sigma * sigma), 0.01);
  EXPECT_NEAR(model.distance->of_likelihood_fit, std::sqrt(2 - 2 * sigma), 0.01);
  EXPECT_TRUE(model.converged);
}

// W₂² is the squared gap of the means plus a part that the line does not change. So the nearest
// line is that of least squares, even where no mixture of lines describes the data.
TEST(WassersteinObjective, OneLineIsThatOfLeastSquaresWhateverTheWitness) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    trial::Frame frame(simulate({.n = 300, .d = 1, .k = 1, .seed = seed}));
    Random random(seed, 1);
    frame.derive("y", [&](std::size_t row) {
      return std::exp(0.7 * frame["x1"][row] + 0.3 * random.normal());
    });
    const std::vector<double>& xs = frame["x1"];
    const double mean = std::reduce(xs.begin(), xs.end()) / 300;
    double products = 0;
    double squares = 0;
    for (std::size_t row = 0; row < xs.size(); ++row) {
      products += (xs[row] - mean) * frame["y"][row];
      squares += (xs[row] - mean) * (xs[row] - mean);
    }
    const Model model = frame.fit({"y ~ x1"}, nearest(1));
    EXPECT_NEAR(model.components[0].coefficients[1], products / squares, 0.02) << seed;
    EXPECT_LE(model.distance->estimate, model.distance->of_likelihood_fit) << seed;
  }
}

TEST(WassersteinObjective, SaysWhenTheWitnessMissesSomething) {
  trial::Frame frame(simulate({.n = 1000, .d = 2, .k = 1}));
  Random random(1, 1);
  frame.derive("y", [&](std::size_t row) {
    return frame["x1"][row] * frame["x2"][row] + 0.1 * random.normal();
  });
  EXPECT_TRUE(mentions(to_json(frame.fit({"y ~ x1 + x2"}, nearest(1))),
                       "true distance may be much larger"));
}

// Between normal laws W₂² is the squared gap of the means plus that of the standard deviations.
TEST(WassersteinObjective, TheObjectiveAndTheCheckSeeTheDistanceOfACurveOrAFunnel) {
  using Curve = double (*)(double);
  const Curve zero = [](double) { return 0.0; };
  for (const auto& [mean, log_sigma] :
       {std::pair<Curve, Curve>([](double x) { return 0.7 * x * x; }, zero),
        {[](double x) { return 2 * std::sin(2 * x); }, zero},
        {zero, [](double x) { return 0.5 * x; }}}) {
    trial::Frame frame(simulate({.n = 2000, .d = 1, .k = 1}));
    Random random(5);
    const std::vector<double> xs = frame["x1"];
    frame.derive("y", [&, mean = mean, log_sigma = log_sigma](std::size_t row) {
      return mean(xs[row]) + std::exp(log_sigma(xs[row])) * random.normal();
    });
    FitOptions options = nearest(1);
    options.level = 0.999;
    const Model model = frame.fit({"y ~ x1"}, options);
    const Component& line = model.components[0];
    double squares = 0;
    for (const double x : xs) {
      squares += std::pow(line.coefficients[0] + line.coefficients[1] * x - mean(x), 2) +
                 std::pow(line.sigma - std::exp(log_sigma(x)), 2);
    }
    const double truth = std::sqrt(squares / 2000);
    EXPECT_NEAR(model.distance->estimate, truth, 0.15 * truth);
    EXPECT_LT(model.distance->lower, truth);
    EXPECT_NEAR(check(model, {frame.table()}).distance.value(), model.distance->estimate,
                0.01 * truth);
  }
}

// Each x has one class, so the data is nearly a point there, and W₂² is a mean square about it.
TEST(WassersteinObjective, EndsNearerThanTheLikelihoodOnACurve) {
  trial::Frame frame(simulate({.n = 300, .d = 1, .k = 1}));
  Random random(1, 1);
  frame.derive("y",
               [&](std::size_t row) { return std::abs(frame["x1"][row]) + 0.1 * random.normal(); });
  const auto distance = [&](const Model& model) {
    double sum = 0;
    for (const double x : frame["x1"]) {
      for (const Component& own : model.components) {
        const double gap = own.coefficients[0] + own.coefficients[1] * x - std::abs(x);
        sum += own.weight * (gap * gap + own.sigma * own.sigma);
      }
    }
    return std::sqrt(sum / 300);
  };
  const Model model = frame.fit({"y ~ x1"}, nearest(2));
  EXPECT_LT(distance(model), 0.8 * distance(frame.fit({"y ~ x1"})));
  EXPECT_LT(model.distance->estimate, model.distance->of_likelihood_fit);
}

TEST(WassersteinObjective, AWrongKnownSigmaIsAsFarAsItIsWrong) {
  FitOptions options = nearest(1);
  options.constraints.sigma = 30;
  options.level = 0.999;
  const Model model =
      line_with(3000, [](Random& random) { return 10 * random.normal(); }).fit({"y ~ x1"}, options);
  EXPECT_NEAR(model.components[0].sigma, 30, 1e-9);
  EXPECT_LT(model.distance->lower, 20);
  // The standard error of a normal sample's σ is σ/√(2n), and the limit is 3.09 of those below.
  const double std_error = 10 / std::sqrt(6000);
  EXPECT_NEAR(model.distance->estimate, 20, 3.29 * std_error);
  EXPECT_NEAR(model.distance->estimate - model.distance->lower, 3.09 * std_error, 0.05);
}

TEST(WassersteinObjective, TwoClassesFittedToFourEndAtTheDirectMinimum) {
  const Simulation data =
      simulate({.n = 10'000, .d = 1, .k = 4, .norm = 4, .intercept = true, .seed = 1});
  const Model model = fit({data.table()}, {"y ~ x1"}, nearest(2)).model;
  const Model likeliest = fit({data.table()}, {"y ~ x1"}, trial::with_k(2)).model;
  const double distance = true_distance(data.truth, model);
  EXPECT_LT(distance, 1.02 * least_true_distance(data, model));
  EXPECT_LT(distance, 0.98 * true_distance(data.truth, likeliest));
  EXPECT_LT(model.criteria.log_likelihood, likeliest.criteria.log_likelihood - 10);
  EXPECT_NEAR(model.distance->estimate, distance, 0.1 * distance);
}

TEST(WassersteinObjective, RecoversARightModelOverSitesAndSavesIt) {
  const Simulation data = simulate({.n = 1000, .d = 2, .weights = {2, 1}});
  const Model pooled = fit({data.table()}, data.truth.specification, nearest(2)).model;
  const Model model = fit(data.sites(3), data.truth.specification, nearest(2)).model;
  EXPECT_LT(relative_error(model, data.truth), 0.05);
  EXPECT_LT(relative_error(model, pooled), 1e-3);
  EXPECT_EQ(model.distance->witness_components, 2);
  EXPECT_TRUE(mentions(to_json(model), "so this is that maximum"));
  EXPECT_FALSE(model.components[0].uncertainty);

  const Model loaded = model_from_json(to_json(model));
  EXPECT_EQ(loaded.objective, Objective::kWasserstein);
  EXPECT_EQ(loaded.distance->lower, model.distance->lower);
  EXPECT_TRUE(mentions(summary(loaded), "95% confidence"));
  EXPECT_TRUE(mentions(summary(loaded), "does not show that the model is right"));
  EXPECT_TRUE(mentions(summary(loaded), "errors do not hold"));
}

TEST(WassersteinObjective, AWeightCountsCopiesAndASurveyWeightHasNoScale) {
  trial::Frame frame = line_with(
      400, [](Random& random) { return (random.uniform() < 0.3 ? 6 : 0) + random.normal(); });
  const auto times = [](std::size_t row) { return 1 + row % 3; };
  frame.derive("w", times);
  frame.derive("large", [&](std::size_t row) { return 1000 * times(row); });
  const Model copies = frame.repeated(times).fit({"y ~ x1"}, nearest(1));
  Specification counted{"y ~ x1"};
  counted.row_weights = "w";
  const Model weighted = frame.fit(counted, nearest(1));
  EXPECT_LT(relative_error(weighted, copies), 2e-3);
  EXPECT_NEAR(weighted.distance->lower, copies.distance->lower, 2e-3);

  Specification survey{"y ~ x1"};
  survey.sampling_weights = "w";
  const DualDistance small = *frame.fit(survey, nearest(1)).distance;
  survey.sampling_weights = "large";
  EXPECT_NEAR(frame.fit(survey, nearest(1)).distance->lower, small.lower, 2e-3);
  EXPECT_GT(small.estimate - small.lower,
            1.3 * (copies.distance->estimate - copies.distance->lower));
}

TEST(WassersteinObjective, FitsHeavyTailsWithAClassFormulaAndASharedTerm) {
  trial::Frame frame(simulate({.n = 2000, .d = 2}));
  Random random(3);
  frame.derive("y", [&](std::size_t row) {
    const bool rare = random.uniform() < 1 / (1 + std::exp(1 - 1.5 * frame["x2"][row]));
    return (rare ? 6 : 0) + 2 * frame["x1"][row] + t_family().draw({.shapes = {6}}, random);
  });
  Specification specification{"y ~ x1", "~ x2"};
  specification.family = "t";
  specification.shared = "x1";
  const Model model = frame.fit(specification, nearest(2));
  const Component& rare = model.components[1];
  EXPECT_NEAR(rare.coefficients[0], 6, 0.2);
  EXPECT_NEAR(rare.coefficients[1], 2, 0.1);
  EXPECT_NEAR(rare.coefficients[1], model.components[0].coefficients[1], 1e-12);
  EXPECT_NEAR(rare.class_coefficients[1], 1.5, 0.25);
  EXPECT_NEAR(model.components[0].df.value(), 6, 3);
}

TEST(WassersteinObjective, NoSumRestsOnAFewRowsOfASmallRemoteSite) {
  const Simulation data = simulate({.n = 6000, .d = 1, .k = 1});
  const Specification& specification = data.truth.specification;
  std::vector<SiteTable> tables = read_sites(data.sites(40), specification, {});
  const std::vector<Description> described = describe(tables);
  FitSession session(specification, nearest(1), described, Sites::kRemote);
  LocalFederation sites(std::move(tables), session.schema(), Workers(1));
  std::size_t transports = 0;
  const auto answer = [&](const Request& request) {
    for (const Query& query : request.queries) {
      transports += query.kind == QueryKind::kTransport ? 1 : 0;
      EXPECT_GE(query.fraction * 150, 100);
    }
    return sites.sum(request);
  };
  while (!session.solved()) {
    session.accept(answer(session.request()));
  }
  shapes::WitnessSession witness(specification, nearest(1), session.schema(), described,
                                 Sites::kRemote);
  while (!witness.done()) {
    witness.accept(answer(witness.questions().at(0).request));
  }
  session.descend(witness.witness());
  while (!session.done()) {
    session.accept(answer(session.request()));
  }
  EXPECT_GT(transports, 0);
}

TEST(WassersteinObjective, RefusesTheRestWithTheReason) {
  const trial::Frame frame(simulate({.n = 100, .d = 1, .k = 1}));
  const auto refused = [&](const char* reason, const auto& change) {
    Specification specification{"y ~ x1"};
    FitOptions options = nearest(2);
    change(specification, options);
    return refuses([&] { frame.fit(specification, options); }, reason);
  };
  EXPECT_TRUE(refused("share a class", [](auto& roles, auto&) { roles.group = "group"; }));
  EXPECT_TRUE(refused("one point", [](auto& roles, auto&) { roles.point_mass = 0; }));
  EXPECT_TRUE(refused("law of counts", [](auto& roles, auto&) {
    roles = {"group ~ x1"};
    roles.family = "poisson";
  }));
  EXPECT_TRUE(refused("no variance", [](auto& roles, auto& options) {
    roles.family = "t";
    options.constraints.df = 2;
  }));
  EXPECT_TRUE(
      refused("a role", [](auto&, auto& options) { options.constraints.symmetric = true; }));
  EXPECT_TRUE(refused("choose k", [](auto&, auto& options) { options.k_max = 3; }));
  EXPECT_TRUE(refused("above 24", [](auto&, auto& options) { options.k = 25; }));
  EXPECT_TRUE(
      refused("of its own", [](auto&, auto& options) { options.method = Method::kWmlrPaper; }));
  EXPECT_TRUE(refused("no standard errors",
                      [](auto&, auto& options) { options.covariance = Covariance::kSandwich; }));
  const trial::Frame few(simulate({.n = 9, .d = 3, .k = 1}));
  const Specification one_slope{.formula = "y ~ x1 + x2 + x3", .shared = "x1 + x2 + x3"};
  EXPECT_TRUE(refuses([&] { few.fit(one_slope, nearest(2)); }, "2 components with no constraints"));
}

}  // namespace
}  // namespace wmlr
