// The passes of transport, against closed forms, exact distances and finite differences.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "common/frame.hpp"
#include "common/rounds.hpp"
#include "estimate/wasserstein/descent.hpp"
#include "front/helpers.hpp"
#include "wmlr/transport.hpp"

namespace wmlr::wasserstein {
namespace {

struct Pair {
  Pair(const Source& rows, const Specification& specification)
      : rounds({rows}, specification, {}), player(rounds.problem(), rounds.problem()) {}

  Query query(QueryKind kind, TransportDetail detail = TransportDetail::kValue,
              Mover mover = Mover::kModel) const {
    return transport_query(kind, {player, model}, {player, witness}, 1, detail, mover);
  }

  Reading read(QueryKind kind, TransportDetail detail = TransportDetail::kValue,
               Mover mover = Mover::kModel) {
    const std::vector<double> sums = rounds.ask(query(kind, detail, mover));
    std::span<const double> rest = sums;
    return player.read(query(kind, detail, mover), rest);
  }

  double in_squared_units(double value) const { return value * std::pow(player.problem.scale, 2); }

  Parameters flat_lines(const NormalMixture& law) const {
    Model lines;
    for (std::size_t j = 0; j < law.means.size(); ++j) {
      Component& component = lines.components.emplace_back();
      component.weight = law.weights[j];
      component.sigma = law.sigmas[j];
      component.coefficients = {law.means[j]};
    }
    return player.problem.from_model(lines);
  }

  trial::Rounds rounds;
  Player player;
  Parameters model;
  Parameters witness;
};

TEST(TransportSums, BetweenNormalLawsTheyHaveClosedForms) {
  const Simulation data = simulate({.n = 500, .d = 1, .k = 1, .norm = 1});
  Pair pair(data.table(), {"y ~ 1"});
  pair.witness = pair.flat_lines({{1}, {0.5}, {2}});
  pair.model = pair.flat_lines({{1}, {-1}, {3}});
  EXPECT_NEAR(pair.in_squared_units(pair.read(QueryKind::kTransport).value), 1.5 * 1.5 + 1, 1e-3);

  // T(y) = −1 + 1.5 (y − 0.5), so φ = 3 v − v²/2 with v = y − 0.5, and E_R φ = −2.
  const auto dual = [](double y) { return 3.25 + 3 * (y - 0.5) - std::pow(y - 0.5, 2) / 2 + 2; };
  const double mean = mean_of(data.y, dual);
  const double variance = mean_of(data.y, [&](double y) { return std::pow(dual(y) - mean, 2); });
  const Reading reading = pair.read(QueryKind::kDual);
  EXPECT_NEAR(pair.in_squared_units(reading.value), mean, 2e-3);
  EXPECT_NEAR(pair.in_squared_units(reading.std_error), std::sqrt(variance / 500), 1e-6);
}

TEST(TransportSums, BetweenMixturesTheyGiveTheExactDistance) {
  const Simulation data = simulate({.n = 10, .d = 1, .k = 1});
  Pair pair(data.table(), {"y ~ 1"});
  Random random(1);
  for (int draw = 0; draw < 30; ++draw) {
    const auto law = [&](std::size_t k) {
      NormalMixture mixture;
      for (std::size_t j = 0; j < k; ++j) {
        mixture.weights.push_back(0.1 + random.uniform());
        mixture.means.push_back((draw % 2 == 0 ? 2 : 20) * random.normal());
        mixture.sigmas.push_back(std::exp(random.normal()));
      }
      return mixture;
    };
    const NormalMixture from = law(4);
    const NormalMixture to = law(2);
    pair.witness = pair.flat_lines(from);
    pair.model = pair.flat_lines(to);
    const double exact = wasserstein_distance(from, to);
    EXPECT_NEAR(std::sqrt(pair.in_squared_units(pair.read(QueryKind::kTransport).value)), exact,
                3e-3 * exact);
  }
}

TEST(TransportSums, GradientsMatchFiniteDifferences) {
  trial::Frame frame(simulate({.n = 60, .d = 2}));
  frame.derive("w", [](std::size_t row) { return 1 + row % 3; });
  for (const char* family : {"normal", "t"}) {
    Specification specification{"y ~ x1", "~ x2"};
    specification.row_weights = "w";
    specification.family = family;
    Pair pair(frame.table(), specification);
    Random random(2);
    const auto scattered = [&](Index k) {
      Parameters theta = pair.player.problem.pooled(k);
      for (double& entry : theta.reshaped()) entry += 0.25 * random.normal();
      return theta;
    };
    pair.model = scattered(2);
    pair.witness = scattered(3);
    for (const auto& [kind, mover] : {std::pair(QueryKind::kTransport, Mover::kModel),
                                      {QueryKind::kDual, Mover::kModel},
                                      {QueryKind::kDual, Mover::kWitness}}) {
      const bool dual = kind == QueryKind::kDual;
      const bool climbs = mover == Mover::kWitness;
      Parameters& theta = climbs ? pair.witness : pair.model;
      const Vector gradient = pair.read(kind, TransportDetail::kGradient, mover).gradient;
      for (Index entry = 0; entry < theta.size(); ++entry) {
        constexpr double kStep = 1e-5;
        theta(entry) += kStep;
        const double above = pair.read(kind).value;
        theta(entry) -= 2 * kStep;
        const double slope = (above - pair.read(kind).value) / (2 * kStep);
        theta(entry) += kStep;
        EXPECT_NEAR(gradient[entry], climbs ? -slope : slope, dual ? 2e-3 : 1e-5)
            << family << ", entry " << entry;
      }
    }
  }
}

TEST(TransportSums, GradientsMatchFiniteDifferencesForAWitnessWithMoreTerms) {
  const trial::Frame frame(simulate({.n = 60, .d = 2}));
  Specification richer{"y ~ x1 + x2"};
  richer.sigma_formula = "~ x1 + x2";
  trial::Rounds own({frame.table()}, {"y ~ x1"}, {});
  trial::Rounds design({frame.table()}, richer, {});
  const std::array players{Player(own.problem(), design.problem()),
                           Player(design.problem(), design.problem())};
  std::array thetas{own.problem().pooled(2), design.problem().pooled(3)};
  Random random(2);
  for (Parameters& theta : thetas) {
    for (double& entry : theta.reshaped()) entry += 0.25 * random.normal();
  }
  for (const Mover mover : {Mover::kModel, Mover::kWitness}) {
    const auto moving = static_cast<std::size_t>(mover);
    const auto read = [&](TransportDetail detail) {
      const Query query = transport_query(QueryKind::kDual, {players[0], thetas[0]},
                                          {players[1], thetas[1]}, 1, detail, mover);
      const std::vector<double> sums = design.ask(query);
      std::span<const double> rest = sums;
      return players.at(moving).read(query, rest);
    };
    const Vector gradient = read(TransportDetail::kGradient).gradient;
    Parameters& theta = thetas.at(moving);
    for (Index entry = 0; entry < theta.size(); ++entry) {
      constexpr double kStep = 1e-5;
      theta(entry) += kStep;
      const double above = read(TransportDetail::kValue).value;
      theta(entry) -= 2 * kStep;
      const double slope = (above - read(TransportDetail::kValue).value) / (2 * kStep);
      theta(entry) += kStep;
      EXPECT_NEAR(gradient[entry], mover == Mover::kWitness ? -slope : slope, 2e-3) << entry;
    }
  }
}

TEST(TransportSums, APoorCriticClimbsToTheTrueDistance) {
  const Simulation data = simulate({.n = 4000, .d = 1, .k = 1, .norm = 1e-9});  // y ~ N(0, 1)
  Pair pair(data.table(), {"y ~ 1"});
  pair.model = pair.flat_lines({{1}, {1}, {2}});
  pair.witness = pair.flat_lines({{1}, {1.5}, {2.5}});
  EXPECT_LT(pair.read(QueryKind::kDual).value, 0);
  Descent climb(pair.player, pair.witness);
  while (!climb.settled(1e-6)) {
    pair.witness = climb.trial();
    Reading reading = pair.read(QueryKind::kDual, climb.detail(), Mover::kWitness);
    reading.value *= -1;
    climb.accept(reading);
  }
  const double mean = mean_of(data.y, [](double y) { return y; });
  const double sd = std::sqrt(mean_of(data.y, [&](double y) { return std::pow(y - mean, 2); }));
  EXPECT_NEAR(pair.in_squared_units(-climb.value()), std::pow(1 - mean, 2) + std::pow(2 - sd, 2),
              2e-3);
}

TEST(TransportSums, AnUnsoundQueryIsMalformed) {
  const Simulation data = simulate({.n = 10, .d = 1, .k = 1});
  Pair pair(data.table(), {"y ~ 1"});
  pair.model = pair.witness = pair.flat_lines({{1}, {0}, {1}});
  Query query = pair.query(QueryKind::kDual);
  EXPECT_TRUE(well_formed(query, pair.player.problem.dimensions));
  for (const std::vector<double>& settings : {std::vector<double>{},
                                              {0, 0, 0},
                                              {2, 0, 0},
                                              {1.5, 0, 0},
                                              {1, 3, 0},
                                              {1, -1, 0},
                                              {NAN, 0, 0},
                                              {1, 0, 2},
                                              {1, 0}}) {
    query.settings = settings;
    EXPECT_FALSE(well_formed(query, pair.player.problem.dimensions));
  }
  query = pair.query(QueryKind::kDual);
  query.parameters[0] = 1e6;
  EXPECT_TRUE(std::isnan(pair.rounds.ask(query)[0]));
}

}  // namespace
}  // namespace wmlr::wasserstein
