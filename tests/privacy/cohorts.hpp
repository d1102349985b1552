// Simulated people for private fits, which the benchmark shares with the tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "estimate/privacy/session.hpp"

namespace wmlr::privacy {

struct Cohort {
  Specification specification;
  PublicFacts facts = {};
  std::vector<std::vector<double>> lines = {};  // The truth.
  std::vector<std::pair<std::string, std::vector<double>>> columns = {};

  void add(const std::string& name, std::vector<double> values, Interval bounds) {
    columns.emplace_back(name, std::move(values));
    if (name != specification.group) {
      facts.bounds[name] = bounds;
    }
  }

  Table table() const {
    Table made{"people", columns[0].second.size(), {}};
    for (const auto& [name, values] : columns) {
      made.columns.push_back({name, Numbers{values.data()}});
    }
    return made;
  }
};

// Rounded normal draws stand in for the exact sampler, so that a test can be repeated.
inline Sampler seeded_sampler(std::uint64_t seed) {
  return [random = Random(seed, 7)](std::span<std::int64_t> sums, double scale) mutable {
    for (std::int64_t& sum : sums) {
      sum += std::llround(scale * random.normal());
    }
  };
}

struct Planes {
  std::size_t people = 20'000;
  std::size_t rows_each = 1;
  std::size_t terms = 8;
  std::size_t k = 2;
  std::string family = "normal";
  double length = 5;  // Of each class's coefficients, which point at random.
};

// The terms are standard normal, and the classes equally likely. A binomial has ten trials.
inline Cohort draw_planes(const Planes& of, std::uint64_t seed) {
  Random random(seed);
  const Family& family = family_named(of.family);
  Cohort cohort{{"y ~ 1"}};
  cohort.specification.family = of.family;
  for (std::size_t j = 0; j < of.k; ++j) {
    std::vector<double>& line = cohort.lines.emplace_back(1 + of.terms);
    std::generate(line.begin() + 1, line.end(), [&random] { return random.normal(); });
    const double length =
        std::sqrt(std::inner_product(line.begin(), line.end(), line.begin(), 0.0));
    std::ranges::transform(line, line.begin(), [&](double b) { return b * of.length / length; });
    line[0] = family.is_discrete() ? 1.5 * static_cast<double>(j) : 0;
  }
  std::vector<std::vector<double>> x(of.terms);
  std::vector<double> y;
  std::vector<double> ids;
  for (std::size_t person = 0; person < of.people; ++person) {
    const std::vector<double>& line = cohort.lines[random.below(of.k)];
    for (std::size_t row = 0; row < of.rows_each; ++row) {
      double eta = line[0];
      for (std::size_t term = 0; term < of.terms; ++term) {
        eta += line[1 + term] * x[term].emplace_back(random.normal());
      }
      y.push_back(family.draw({.eta = eta, .trials = 10}, random));
      ids.push_back(static_cast<double>(person));
    }
  }
  for (std::size_t term = 0; term < of.terms; ++term) {
    cohort.add("x" + std::to_string(term + 1), std::move(x[term]), {-5, 5});
    cohort.specification.formula += " + " + cohort.columns.back().first;
  }
  if (of.rows_each > 1) {
    cohort.add(cohort.specification.group = "id", std::move(ids), {});
  }
  if (family.has_trials()) {
    cohort.add(cohort.specification.trials = "n", std::vector(y.size(), 10.0), {1, 20});
  }
  cohort.add("y", std::move(y), family.is_discrete() ? Interval(0, 200) : Interval(-30, 30));
  return cohort;
}

// Blood pressure in its own units, with correlated terms, loose bounds and classes that overlap.
inline Cohort draw_patients(std::size_t people, std::uint64_t seed) {
  Random random(seed);
  Cohort cohort{{"y ~ age + bmi + male + diabetes"}};
  cohort.lines = {{88, 0.3, 0.5, 3, 5}, {81, 0.7, 1, 3, 5}};
  std::vector<std::vector<double>> values(5);
  for (std::size_t person = 0; person < people; ++person) {
    const double age = std::clamp(60 + 14 * random.normal(), 18.0, 95.0);
    const std::vector<double> x{age, std::exp(3.1 + 0.003 * age + 0.16 * random.normal()),
                                random.uniform() < 0.5 ? 1.0 : 0.0,
                                random.uniform() < 0.1 + age / 600 ? 1.0 : 0.0};
    const bool high = random.uniform() < 0.35;
    const std::vector<double>& line = cohort.lines[high ? 1 : 0];
    for (std::size_t term = 0; term < x.size(); ++term) {
      values[term].push_back(x[term]);
    }
    values[4].push_back(std::inner_product(x.begin(), x.end(), line.begin() + 1, line[0]) +
                        (high ? 11 : 8) * random.normal());
  }
  cohort.add("age", values[0], {18, 95});
  cohort.add("bmi", values[1], {12, 60});
  cohort.add("male", values[2], {0, 1});
  cohort.add("diabetes", values[3], {0, 1});
  cohort.add("y", values[4], {70, 240});
  return cohort;
}

inline Model fit_cohort(const Cohort& cohort, std::size_t k, double epsilon, std::uint64_t seed) {
  FitOptions options;
  options.k = k;
  options.threads = 1;
  return fit_privately({cohort.table()}, cohort.specification, options,
                       {epsilon, 1e-6, cohort.facts}, {}, seeded_sampler(seed));
}

// Of a fit with the true k, whose classes are matched to the true ones.
struct Accuracy {
  double error = HUGE_VAL;  // The root mean square of the classes' linear predictors, over rows.
  std::size_t intervals = 0;
  std::size_t covered = 0;
};

inline Accuracy accuracy_of(const Model& model, const Cohort& cohort) {
  constexpr std::size_t kRows = 500;
  std::vector<std::size_t> order(cohort.lines.size());
  std::iota(order.begin(), order.end(), 0);
  Accuracy best;
  for (bool more = model.components.size() == order.size(); more;
       more = std::ranges::next_permutation(order).found) {
    Accuracy found{0};
    for (std::size_t j = 0; j < order.size(); ++j) {
      const Component& component = model.components[order[j]];
      const std::vector<double>& line = cohort.lines[j];
      for (std::size_t row = 0; row < kRows; ++row) {
        double gap = component.coefficients[0] - line[0];
        for (std::size_t term = 1; term < line.size(); ++term) {
          gap += (component.coefficients[term] - line[term]) * cohort.columns[term - 1].second[row];
        }
        found.error += gap * gap / static_cast<double>(kRows * order.size());
      }
      for (std::size_t term = 0; component.uncertainty && term < line.size(); ++term) {
        const ErrorInterval& interval = component.uncertainty->coefficients[term];
        ++found.intervals;
        found.covered += interval.lower < line[term] && line[term] < interval.upper ? 1 : 0;
      }
    }
    found.error = std::sqrt(found.error);
    best = found.error < best.error ? found : best;
  }
  return best;
}

}  // namespace wmlr::privacy
