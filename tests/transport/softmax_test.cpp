// The softmax potential, its c-transform, and the claim that it nears the optimal potential.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analyse/transport/separation.hpp"
#include "base/random.hpp"
#include "wmlr/error.hpp"
#include "wmlr/transport.hpp"

namespace wmlr {
namespace {

SoftmaxPotential random_potential(Random& random) {
  SoftmaxPotential potential{{}, {}, 0.3 + random.uniform(), 2 * random.normal()};
  for (std::size_t i = random.below(4); i < 4; ++i) {
    potential.plus.push_back(2 * random.normal());
    potential.minus.push_back(2 * random.normal());
  }
  return potential;
}

// E_from φ − E_to φᶜ for σ = 1, by the trapezoid rule.
double dual_value(const SoftmaxPotential& potential) {
  double sum = 0;
  for (int step = -140; step <= 140; ++step) {
    const double z = step * 0.05;
    for (std::size_t i = 0; i < potential.plus.size(); ++i) {
      sum += std::exp(-z * z / 2) * (potential.value(potential.plus[i] + z) -
                                     potential.c_transform(potential.minus[i] + z));
    }
  }
  return sum * 0.05 / std::sqrt(2 * std::numbers::pi) / static_cast<double>(potential.plus.size());
}

TEST(Softmax, ASymmetricPairIsADifferenceOfLogCosh) {
  const SoftmaxPotential potential{{2, -2}, {-0.5, 0.5}};
  for (const double y : {-3.0, 0.0, 0.7}) {
    EXPECT_NEAR(potential.value(y), std::log(std::cosh(2 * y) / std::cosh(y / 2)) - 1.875, 1e-14);
  }
  EXPECT_DOUBLE_EQ(potential.value(1e20), 1.5e20);
}

TEST(Softmax, SlopeMatchesFiniteDifferences) {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const SoftmaxPotential potential = random_potential(random);
    const double y = 2 * random.normal();
    EXPECT_NEAR(potential.slope(y), (potential.value(y + 1e-6) - potential.value(y - 1e-6)) / 2e-6,
                1e-6);
  }
}

TEST(Softmax, OneComponentHasAClosedFormCTransform) {
  const SoftmaxPotential line{{3}, {1}, 0.5};  // φ = 8y − 16.
  for (const double y : {-40.0, 0.0, 2.5}) EXPECT_NEAR(line.c_transform(y), 8 * y, 1e-12);
}

TEST(Softmax, CTransformIsTheGlobalMaximum) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const SoftmaxPotential potential = random_potential(random);
    const double y = 2 * random.normal();
    const auto gain = [&](double t) { return potential.value(t) - (t - y) * (t - y); };
    double best = y;
    for (const double spacing : {0.05, 1e-5}) {
      const double centre = best;
      for (int i = -5000; i <= 5000; ++i) {
        if (gain(centre + i * spacing) > gain(best)) best = centre + i * spacing;
      }
    }
    EXPECT_NEAR(potential.c_transform(y), gain(best), 1e-6) << trial;
  }
}

TEST(Softmax, TheDualValueBoundsTheSquaredDistanceAndMeetsItWhenSeparated) {
  EXPECT_NEAR(dual_value({{1}, {4}, 1, 2}), 9, 1e-9);
  const NormalMixture near{{1, 1}, {-1, 1}, {1, 1}};
  const NormalMixture far{{1, 1}, {-2, 2}, {1, 1}};
  EXPECT_LT(dual_value({near.means, far.means, 1, 2}),
            std::pow(wasserstein_distance(near, far), 2));
  EXPECT_NEAR(dual_value({{-6, 6}, {-7, 7}, 1, 2}), 1, 1e-6);
}

TEST(Softmax, RefusesBadInput) {
  EXPECT_THROW((SoftmaxPotential{{}, {1}}.value(0)), InputError);
  EXPECT_THROW((SoftmaxPotential{{1}, {1}, 0}.slope(0)), InputError);
  EXPECT_THROW((SoftmaxPotential{{1}, {2}}.c_transform(NAN)), InputError);
  EXPECT_THROW(softmax_error({1, 2}, {1}, 1), InputError);
}

TEST(Separation, OneComponentIsExact) {
  const SoftmaxError error = softmax_error({1}, {5}, 3);
  EXPECT_EQ(error.classification, 0);
  EXPECT_LT(error.map, 1e-10);
  EXPECT_LT(error.potential, 1e-10);
}

TEST(Separation, ErrorsHaveTheUnitsOfYAndItsSquare) {
  const SoftmaxError unit = softmax_error({-1, 1}, {-2, 2}, 1);
  const SoftmaxError scaled = softmax_error({90, 110}, {80, 120}, 10);
  EXPECT_NEAR(unit.classification, 0.158655253931457, 1e-14);
  EXPECT_NEAR(scaled.map / unit.map, 10, 1e-8);
  EXPECT_NEAR(scaled.potential / unit.potential, 100, 1e-7);
}

TEST(Separation, ThePairsErrorsFallFasterThanTheFourthRootOfTheClassificationError) {
  SoftmaxError last;
  for (const double snr : {2, 5, 10, 20}) {
    const SoftmaxError error = transport::symmetric_pair_error(snr, 1);
    EXPECT_NEAR(error.classification, std::atan(1 / snr) / std::numbers::pi, 1e-7);
    if (snr > 2) {
      const double bound = std::pow(error.classification / last.classification, 0.25);
      EXPECT_LT(error.map, bound * last.map);
      EXPECT_LT(error.potential, bound * last.potential);
    }
    last = error;
  }
}

TEST(Separation, TheMapConvergesForAnyMeans) {
  for (const double gap : {4, 6, 8, 10, 12}) {
    const SoftmaxError error = softmax_error({0, gap, 2 * gap}, {0.5, gap + 0.2, 2 * gap - 0.4}, 1);
    EXPECT_LT(error.map, std::pow(error.classification, 0.25)) << gap;
  }
}

// With shifts δ₁ and δ₂, the two classes' constants differ by (δ₁ + δ₂) × the gap in `to`.
TEST(Separation, ThePotentialKeepsAConstantPerClassUnlessTheMidpointsAgree) {
  EXPECT_NEAR(softmax_error({0, 20}, {0.5, 20.2}, 1).potential, 0.7 * 19.7 / 2, 1e-6);
  EXPECT_NEAR(softmax_error({0, 20}, {0.5, 19.5}, 1).potential, 0, 1e-6);
}

}  // namespace
}  // namespace wmlr
