// Fits that ask a share of the agents in each round, and the methods that noisy sums can have.
#include <gtest/gtest.h>

#include <set>

#include "privacy/cohorts.hpp"
#include "wmlr/engine.hpp"
#include "wmlr/error.hpp"
#include "wmlr/report.hpp"

namespace wmlr::privacy {
namespace {

FitOptions asking(double share, std::size_t k, Method method = Method::kAuto) {
  FitOptions options;
  options.k = k;
  options.method = method;
  options.threads = 1;
  options.participation = share;
  return options;
}

Model fit_of(const Cohort& cohort, const FitOptions& options) {
  return fit({cohort.table()}, cohort.specification, options).model;
}

// How far the model is from the likelihood's maximum, at most, in that maximum's standard errors.
double errors_from_maximum(const Model& model, const Cohort& cohort) {
  FitOptions options;
  options.start = model;
  options.threads = 1;
  double most = 0;
  for (std::size_t j = 0; const Component& best : fit_of(cohort, options).components) {
    const Component& own = model.components[j++];
    for (std::size_t term = 0; term < best.coefficients.size(); ++term) {
      most = std::max(most, std::abs(own.coefficients[term] - best.coefficients[term]) /
                                best.uncertainty->coefficients[term].std_error);
    }
  }
  return most;
}

TEST(Rota, AsksEachAgentOnceInALapAndInANewOrder) {
  Rota rota(10, 0.3, 1);
  std::set<std::vector<std::size_t>> orders;
  for (int lap = 0; lap < 3; ++lap) {
    std::vector<std::size_t> order;
    for (int step = 0; step < 3; ++step) {
      EXPECT_EQ(rota.begin_step(3, lap + step == 0), step == 0);
      do {
        EXPECT_EQ(rota.asked().size(), order.size() < 9 ? 3 : 1);
        order.insert(order.end(), rota.asked().begin(), rota.asked().end());
      } while (!rota.end_round());
    }
    EXPECT_EQ(order.size(), 10);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), 10);
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 3);
}

TEST(SampledFit, ReachesTheMaximumInEachFamilyAndWithCorrelatedTerms) {
  for (const Cohort& cohort : {draw_planes({1000, 4, 6}, 1), draw_patients(2000, 1),
                               draw_planes({1500, 1, 2, 2, "poisson", 1}, 1),
                               draw_planes({600, 3, 2, 2, "binomial", 0.5}, 1)}) {
    SCOPED_TRACE(cohort.specification.formula);
    const Model model = fit_of(cohort, asking(0.2, 2));
    EXPECT_TRUE(model.converged);
    EXPECT_LT(errors_from_maximum(model, cohort), 0.2);
    EXPECT_TRUE(std::isfinite(accuracy_of(model, cohort).error));
    EXPECT_FALSE(model.components[0].uncertainty);
    EXPECT_NE(summary(model).find("20% of the"), std::string::npos);
    EXPECT_EQ(to_json(model_from_json(to_json(model))), to_json(model));
  }
}

TEST(SampledFit, ChoosesK) {
  for (const std::size_t k : {1, 2, 3}) {
    EXPECT_EQ(fit_of(draw_planes({1000, 2, 2, k}, 2), asking(0.25, kChooseK)).components.size(), k);
  }
}

TEST(SampledFit, SendsFarLessThanTheProductsOfItsTerms) {
  const Cohort cohort = draw_planes({800, 10, 100, 1}, 1);
  const Model model = fit_of(cohort, asking(0.25, 1));
  EXPECT_LT(errors_from_maximum(model, cohort), 0.2);
  EXPECT_LT(model.communication.values_per_site, 100 * 101 / 4);
}

TEST(SampledFit, LearnsStrongCorrelationsAndRefusesExactOnes) {
  Cohort cohort = draw_planes({2000, 1, 6, 1}, 1);
  const std::vector<double> first = cohort.columns[0].second;
  for (std::size_t term = 1; term < 6; ++term) {
    std::vector<double>& x = cohort.columns[term].second;
    std::ranges::transform(x, first, x.begin(),
                           [](double a, double b) { return 1e9 + a / 50 + b; });
  }
  const Model model = fit_of(cohort, asking(0.2, 1));
  EXPECT_TRUE(model.converged);
  EXPECT_LT(errors_from_maximum(model, cohort), 0.2);
  cohort.columns[1].second = first;
  EXPECT_THROW(fit_of(cohort, asking(0.2, 1)), InputError);
  std::ranges::fill(cohort.columns[1].second, 0.1);
  EXPECT_THROW(fit_of(cohort, asking(0.2, 1)), InputError);
}

TEST(SampledFit, IsRefusedByAnEngineThatAsksEveryone) {
  const Cohort cohort = draw_planes({100, 1, 1}, 1);
  const engine::Site site({cohort.table()}, cohort.specification);
  EXPECT_THROW(engine::FitSession(cohort.specification, asking(0.5, 2), {site.description()}),
               InputError);
}

TEST(NoisyMethods, EachFindsTheClassesWhenSampledAndWhenPrivate) {
  const Cohort cohort = draw_planes({500, 2, 2}, 1);
  for (const Method method : {Method::kWmlr, Method::kGem, Method::kEm}) {
    SCOPED_TRACE(to_string(method));
    FitOptions options = asking(0.25, 2, method);
    EXPECT_LT(errors_from_maximum(fit_of(cohort, options), cohort), 0.2);
    options.participation.reset();
    const Model model = fit_privately({cohort.table()}, cohort.specification, options,
                                      {10, 1e-6, cohort.facts}, {}, seeded_sampler(1));
    EXPECT_LT(accuracy_of(model, cohort).error, 0.15);
  }
}

// What makes it a game, and no gradient method.
TEST(NoisyMethods, WmlrsModelMovesOnlyAlongTheCriticThatItSent) {
  const Cohort cohort = draw_planes({10, 1, 1}, 1);
  const PublicTerms terms(cohort.specification, cohort.facts);
  Population population(terms);
  population.people = 100;
  Walker walker(population, {{{0, 0}}}, Method::kWmlr);
  walker.step(std::vector<double>{3, 0, 0, 20, 0, 0, 0, 0}, 0, 1);
  EXPECT_EQ(walker.mixture()[0].line, std::vector<double>({0, 0}));
  walker.step(std::vector<double>{3, 9, 0, 20, 10, 0, 0, 0}, 0, 1);
  EXPECT_GT(walker.mixture()[0].line[0], 0);
  EXPECT_EQ(walker.mixture()[0].line[1], 0);
}

TEST(SampledPrivateFit, CostsNoAgentMoreThanTheBudgetAndSomeAllOfIt) {
  const Cohort cohort = draw_planes({1000, 1, 1}, 1);
  const PublicTerms terms(cohort.specification, cohort.facts);
  const RawTable cells = read_cells(cohort.table(), {"x1", "y"}, "", {});
  const BoundedRows rows(terms, std::span(&cells, 1));
  for (const double share : {0.2, 0.3, 0.7}) {
    PrivateSession session(cohort.specification, asking(share, 2), {30, 1e-6, cohort.facts},
                           {rows.people()});
    std::vector<double> costs(rows.people());
    for (const Sampler sampler = seeded_sampler(1); !session.done();) {
      const std::vector people(session.asked().begin(), session.asked().end());
      for (const std::size_t person : people) {
        costs[person] += session.request().rho();
      }
      session.accept(noisy_sums(terms, rows, session.request(), sampler, 1, 1, &people));
    }
    EXPECT_LE(std::ranges::max(costs), session.rho());
    EXPECT_GT(std::ranges::max(costs), 0.999 * session.rho());
    EXPECT_LT(accuracy_of(session.model(), cohort).error, 0.3);
  }
}

}  // namespace
}  // namespace wmlr::privacy
