// What the promise of privacy rests on: the accounting, the bound on a person, and the noise.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <limits>

#include "engine/privacy/budget.hpp"
#include "privacy/cohorts.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {
namespace {

const Sampler kNoNoise = [](std::span<std::int64_t> /*sums*/, double /*scale*/) {};

BoundedRows rows_of(const Cohort& cohort, const PublicTerms& terms) {
  std::vector<std::string> names;
  for (const auto& [name, values] : cohort.columns) {
    names.push_back(name);
  }
  const RawTable cells = read_cells(cohort.table(), names, cohort.specification.group, {});
  return {terms, std::span(&cells, 1)};
}

// From dp-accounting 0.7.0, for 40 Gaussian queries that cost this ρ in all: its RdpAccountant with
// 3,000 orders, and its PLDAccountant, which is exact for continuous noise and so a little lower.
TEST(Budget, AgreesWithAnIndependentAccountant) {
  struct Case {
    double rho, delta, by_orders, exact;
  };
  for (const auto [rho, delta, by_orders, exact] :
       {Case{0.001, 1e-6, 0.182895, 0.167944}, Case{0.02, 1e-6, 0.899935, 0.834118},
        Case{0.02, 1e-9, 1.163289, 1.104040}, Case{0.5, 1e-5, 4.728393, 4.377178},
        Case{5, 1e-9, 24.405998, 23.407543}}) {
    EXPECT_NEAR(epsilon_of(rho, delta) / by_orders, 1, 1e-5);
    EXPECT_GT(epsilon_of(rho, delta), exact);
    EXPECT_NEAR(rho_of(by_orders, delta) / rho, 1, 1e-4);
    EXPECT_LE(epsilon_of(rho_of(by_orders, delta), delta), by_orders);
  }
}

double any_number() {
  constexpr double kLargest = std::numeric_limits<double>::max();
  return *rc::gen::oneOf(
      rc::gen::element(0.0, 1e-300, 1e15, -1e15, kLargest, -kLargest, HUGE_VAL, std::nan("")),
      rc::gen::map(rc::gen::inRange(-300, 300), [](int tenths) { return tenths / 10.0; }),
      rc::gen::element(0.5, 1.0, -1.0, 2.0));
}

std::vector<double> any_numbers(std::size_t count) {
  std::vector<double> numbers(count);
  std::ranges::generate(numbers, any_number);
  return numbers;
}

TEST(ClippedSums, MoveByAtMostOnePartWhateverThePersonAndTheQuery) {
  EXPECT_TRUE(rc::check([] {
    const Planes planes{6,
                        *rc::gen::element<std::size_t>(1, 3),
                        2,
                        2,
                        *rc::gen::element<std::string>("normal", "poisson", "binomial"),
                        0.5};
    Cohort cohort = draw_planes(planes, 1);
    const PublicTerms terms(cohort.specification, cohort.facts);
    const BoundedRows without = rows_of(cohort, terms);
    const int rows = terms.grouped() ? *rc::gen::element(1, 4, 150) : 1;
    for (auto& [name, values] : cohort.columns) {
      values.insert(values.begin(), rows, name == "id" ? -1 : any_number());
    }
    const BoundedRows with = rows_of(cohort, terms);
    const bool honest = *rc::gen::arbitrary<bool>();
    const auto mixture = [honest] {
      return honest ? Mixture{{{0, 1, 0}, 0, -0.7}, {{1, 0, -1}, 0, -0.7}}
                    : Mixture{{any_numbers(3), any_number(), any_number()}, {any_numbers(3)}};
    };
    const Frame frame = honest ? Frame{std::vector(6, 0.0), std::vector(6, 0.1)}
                               : Frame{any_numbers(6), any_numbers(6), any_numbers(9)};
    for (const PrivateQuery& query :
         {PrivateQuery{Sum::kPeople, 1}, PrivateQuery{Sum::kSpreads, 1},
          PrivateQuery{Sum::kProducts, 1}, PrivateQuery{Sum::kScores, 1, {mixture()}},
          PrivateQuery{Sum::kContests, 1, {mixture(), mixture(), mixture()}},
          PrivateQuery{Sum::kProbes, 1, {mixture()}},
          PrivateQuery{Sum::kStatistics, 1, {mixture()}},
          PrivateQuery{Sum::kCritic, 1, {mixture(), mixture()}}}) {
      const auto before = noisy_sums(terms, without, {frame, {query}}, kNoNoise, 1, 1);
      const auto after = noisy_sums(terms, with, {frame, {query}}, kNoNoise, 1, 2);
      double squares = 0;
      for (std::size_t entry = 0; entry < before.size(); ++entry) {
        squares += std::pow(after[entry] - before[entry], 2);
      }
      RC_ASSERT(squares <= kStepsInPart * kStepsInPart);
    }
  }));
}

TEST(ClippedSums, CostNoMoreInAllThanTheBudgetAndSpendAllOfIt) {
  const Cohort cohort = draw_planes({300, 1, 1}, 1);
  for (const std::size_t k : {kChooseK, std::size_t{1}, std::size_t{2}}) {
    FitOptions options;
    options.k = k;
    double rho = 0;
    const Sampler counting = [&rho](std::span<std::int64_t> /*sums*/, double scale) {
      rho += std::pow(kStepsInPart / scale, 2) / 2;
    };
    fit_privately({cohort.table()}, cohort.specification, options, {3, 1e-6, cohort.facts}, {},
                  counting);
    EXPECT_LE(epsilon_of(rho, 1e-6), 3);
    EXPECT_GT(epsilon_of(rho, 1e-6), 2.9999);
  }
}

// The auditor knows every row, sees every answer, and must tell whether one far row is there. The
// log of the likelihood ratio is the best test. If its two laws are μ apart, the fit spent μ²/2.
double audited_epsilon(double share_of_noise, int fits) {
  Cohort cohort = draw_planes({200, 1, 2, 1}, 1);
  Cohort planted = cohort;
  for (auto& [name, values] : planted.columns) {
    values.push_back(name == "y" ? 1e6 : 2.5);
  }
  const PublicTerms terms(cohort.specification, cohort.facts);
  const std::array rows{rows_of(cohort, terms), rows_of(planted, terms)};
  FitOptions options;
  options.k = 1;
  std::array<double, 2> totals{};
  double squares = 0;
  Random random(5);
  for (int fit = 0; fit < 2 * fits; ++fit) {
    PrivateSession session(cohort.specification, options, {4, 1e-6, cohort.facts});
    double log_ratio = 0;
    while (!session.done()) {
      double claimed = 0;
      const Sampler sampler = [&](std::span<std::int64_t> sums, double scale) {
        seeded_sampler(random.word())(sums, share_of_noise * (claimed = scale));
      };
      const PrivateRequest& request = session.request();
      const auto answer = noisy_sums(terms, rows[fit % 2], request, sampler, 1, 1);
      const auto without = noisy_sums(terms, rows[0], request, kNoNoise, 1, 1);
      const auto with = noisy_sums(terms, rows[1], request, kNoNoise, 1, 1);
      for (std::size_t entry = 0; entry < answer.size(); ++entry) {
        log_ratio += (with[entry] - without[entry]) *
                     (answer[entry] - (with[entry] + without[entry]) / 2) / (claimed * claimed);
      }
      session.accept(answer);
    }
    totals[fit % 2] += log_ratio;
    squares += log_ratio * log_ratio;
  }
  const double variance =
      (squares - (totals[0] * totals[0] + totals[1] * totals[1]) / fits) / (2 * fits - 2);
  return epsilon_of(std::pow((totals[1] - totals[0]) / fits, 2) / variance / 2, 1e-6);
}

TEST(Audit, FindsLessThanThePromisedEpsilonAndWouldFindTooLittleNoise) {
  const double measured = audited_epsilon(1, 100);
  RecordProperty("epsilon", std::to_string(measured));
  EXPECT_LT(measured, 4);
  EXPECT_GT(audited_epsilon(0.2, 10), 4);
}

}  // namespace
}  // namespace wmlr::privacy
