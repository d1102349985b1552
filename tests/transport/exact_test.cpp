// The exact map, potential and distance, against closed forms and sorted samples.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "wmlr/error.hpp"
#include "wmlr/transport.hpp"

namespace wmlr {
namespace {

const NormalMixture kTwoBumps{{0.3, 0.7}, {-4, 2}, {0.5, 1.5}};
const NormalMixture kThreeBumps{{0.5, 0.1, 0.4}, {-6, 0, 7}, {1, 0.2, 0.6}};

NormalMixture random_mixture(Random& random) {
  NormalMixture law;
  const double spread = std::exp(4 * random.uniform());
  for (std::size_t j = random.below(4); j < 4; ++j) {
    law.weights.push_back(std::exp(2 * random.normal()));
    law.means.push_back(spread * random.normal());
    law.sigmas.push_back(std::exp(random.normal()));
  }
  return law;
}

NormalMixture stretched(NormalMixture law, double slope, double shift) {
  for (double& mean : law.means) mean = slope * mean + shift;
  for (double& sigma : law.sigmas) sigma *= slope;
  return law;
}

std::vector<double> sorted_draws(const NormalMixture& law, double count, Random& random) {
  std::vector<double> draws;
  for (std::size_t j = 0; j < law.means.size(); ++j) {
    for (auto i = std::lround(count * law.weights[j]); i > 0; --i) {
      draws.push_back(law.means[j] + law.sigmas[j] * random.normal());
    }
  }
  std::ranges::sort(draws);
  return draws;
}

TEST(ExactTransport, OneComponentHasALinearMapAndAQuadraticPotential) {
  const NormalMixture from{{1}, {1}, {2}};
  const NormalMixture to{{1}, {-3}, {0.5}};
  const std::vector<double> points{7, -500, 1, 0.3, 7, 1e4};
  const std::vector<double> potential = optimal_potential(from, to, points);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double u = points[i] - 1;
    EXPECT_NEAR(transport_map(from, to, points[i]), -3 + u / 4, 1e-12);
    EXPECT_NEAR(potential[i], 8 * u + 0.75 * u * u, 1e-12 * (1 + u * u));
  }
  EXPECT_NEAR(wasserstein_distance(from, to), std::hypot(4, 1.5), 1e-12);
}

TEST(ExactTransport, AStretchedMixtureHasALinearMapInTailsAndGaps) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const NormalMixture from = random_mixture(random);
    NormalMixture to = stretched(from, 3, -2);
    for (auto* values : {&to.weights, &to.means, &to.sigmas}) std::ranges::reverse(*values);
    for (const double reach : {1.0, 10.0, 50.0, 1e3, 1e8}) {
      const double y = reach * random.normal();
      ASSERT_NEAR(transport_map(from, to, y), 3 * y - 2, 1e-9 * reach) << trial;
    }
  }
}

// Far out, one component holds all the mass: Q(T) = Q(y)/2 gives the reference, in long double.
TEST(ExactTransport, TailsMatchTheNormalLaw) {
  const auto log_tail = [](long double z) { return std::log(std::erfc(z / std::sqrt(2.0L))); };
  for (const double y : {9.0, 20.0, 34.99, 35.01, 37.0}) {
    const double upper = transport_map({{1, 1}, {-100, 0}, {1, 1}}, {{1}, {0}, {1}}, y);
    EXPECT_NEAR(log_tail(y) - log_tail(upper), std::numbers::ln2, 1e-10);
    EXPECT_NEAR(transport_map({{1, 1}, {100, 0}, {1, 1}}, {{1}, {0}, {1}}, -y), -upper, 1e-12);
  }
}

TEST(ExactTransport, MatchesSortedSamples) {
  Random random(2);
  const std::vector<double> from = sorted_draws(kTwoBumps, 4e5, random);
  const std::vector<double> to = sorted_draws(kThreeBumps, 4e5, random);
  double cost = 0;
  for (std::size_t i = 0; i < from.size(); ++i) cost += std::pow(from[i] - to[i], 2) / 4e5;
  EXPECT_NEAR(wasserstein_distance(kTwoBumps, kThreeBumps), std::sqrt(cost), 0.01);
  for (std::size_t i = 20000; i < from.size(); i += 40000) {
    EXPECT_NEAR(transport_map(kTwoBumps, kThreeBumps, from[i]), to[i], 0.02);
  }
}

// The two directions integrate different functions on different nodes.
TEST(ExactTransport, DistanceIsSymmetricAndIndependentOfUnits) {
  Random random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const NormalMixture a = random_mixture(random);
    const NormalMixture b = random_mixture(random);
    const double distance = wasserstein_distance(a, b);
    EXPECT_NEAR(wasserstein_distance(b, a) / distance, 1, 1e-6);
    EXPECT_NEAR(wasserstein_distance(stretched(a, 1e3, 2e9), stretched(b, 1e3, 2e9)) / distance,
                1e3, 1e-5);
    EXPECT_NEAR(wasserstein_distance(a, a), 0, 1e-10);
  }
}

TEST(ExactTransport, NarrowComponentsMoveLikePointMasses) {
  const NormalMixture from{{0.5, 0.5}, {0, 1}, {1e-9, 1e-9}};
  const NormalMixture to{{0.25, 0.75, 0}, {0, 1, 9}, {1e-9, 1e-9, 1}};
  EXPECT_NEAR(wasserstein_distance(from, to), 0.5, 1e-6);
  EXPECT_NEAR(optimal_potential(from, to, {1})[0], -0.25, 1e-6);
}

TEST(ExactTransport, ThePotentialsSlopeGivesTheMap) {
  for (const double y : {-9.0, -4.0, -1.0, 0.5, 2.0, 12.0}) {
    const auto ends = optimal_potential(kTwoBumps, kThreeBumps, {y - 1e-5, y + 1e-5});
    EXPECT_NEAR(y - (ends[1] - ends[0]) / 4e-5, transport_map(kTwoBumps, kThreeBumps, y), 1e-6);
  }
}

// T shifts by −1 below the midpoint 0 and by +2 above it, in a step 0.002 wide.
TEST(ExactTransport, ThePotentialCrossesAWideGap) {
  const NormalMixture from{{1, 1}, {-500, 500}, {1, 1}};
  const auto ends = optimal_potential(from, {{1, 1}, {-501, 502}, {1, 1}}, {-500, 500});
  EXPECT_NEAR(ends[1] - ends[0], 2 * 500 - 4 * 500, 1e-3);
}

// Fenchel-Young: the potentials of the two directions sum to the cost, up to one constant.
TEST(ExactTransport, ThePotentialsOfBothDirectionsAreConjugate) {
  const std::vector<double> points{-6, -4, -2, 0, 1, 3, 8};
  std::vector<double> images(points.size());
  std::ranges::transform(points, images.begin(),
                         [](double y) { return transport_map(kTwoBumps, kThreeBumps, y); });
  const auto forward = optimal_potential(kTwoBumps, kThreeBumps, points);
  const auto backward = optimal_potential(kThreeBumps, kTwoBumps, images);
  const auto slack = [&](std::size_t i) {
    return forward[i] + backward[i] - std::pow(points[i] - images[i], 2);
  };
  for (std::size_t i = 1; i < points.size(); ++i) EXPECT_NEAR(slack(i), slack(0), 1e-7);
}

TEST(ExactTransport, RefusesWhatIsNotALaw) {
  for (const NormalMixture& law : std::vector<NormalMixture>{{},
                                                             {{1}, {0, 1}, {1}},
                                                             {{0}, {0}, {1}},
                                                             {{2, -1}, {0, 1}, {1, 1}},
                                                             {{1}, {NAN}, {1}},
                                                             {{1}, {0}, {0}}}) {
    EXPECT_THAT([&] { wasserstein_distance(kTwoBumps, law); },
                testing::ThrowsMessage<InputError>(testing::StartsWith("to ")));
  }
  EXPECT_THROW(transport_map(kTwoBumps, kTwoBumps, 1e300), InputError);
  EXPECT_THROW(optimal_potential(kTwoBumps, kTwoBumps, {0, NAN}), InputError);
}

}  // namespace
}  // namespace wmlr
