// Tables with several responses.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "common/frame.hpp"

namespace wmlr::trial {

inline double poisson_draw(double mean, Random& random) {
  double count = 0;
  for (double time = -std::log(random.uniform()); time < mean; ++count) {
    time -= std::log(random.uniform());
  }
  return count;
}

// Two classes whose odds depend on c. Each person has a normal y and a count n at each visit, and
// a normal `once` that their rows repeat. A share of y and of n is missing.
inline Frame visits(std::size_t people, std::size_t each, double missing, std::uint64_t seed = 1) {
  Random random(seed);
  Frame frame;
  for (std::size_t person = 0; person < people; ++person) {
    const double c = random.normal();
    const double second = random.uniform() < 1 / (1 + std::exp(0.6 - 0.8 * c)) ? 1 : 0;
    const double once = 1.5 * second + random.normal();
    for (std::size_t visit = 0; visit < each; ++visit) {
      const double x = random.normal();
      const double y = x + second * (2 - 1.5 * x) + (1 - 0.3 * second) * random.normal();
      const double n = poisson_draw(std::exp(0.5 + 0.3 * x + 0.8 * second), random);
      const double gap = random.uniform();
      frame["y"].push_back(gap < missing ? NAN : y);
      frame["n"].push_back(gap > 1 - missing ? NAN : n);
      frame["once"].push_back(once);
      frame["x"].push_back(x);
      frame["c"].push_back(c);
      frame["id"].push_back(static_cast<double>(person));
    }
  }
  return frame;
}

inline Specification level_and_count() {
  return {.formula = "y ~ x",
          .class_formula = "~ c",
          .other_responses = {{.formula = "n ~ x", .family = "poisson"}}};
}

inline Specification of_people() {
  Specification specification = level_and_count();
  specification.group = "id";
  specification.other_responses.push_back({"once ~ 1"});
  specification.per_group = {"once"};
  return specification;
}

// Binary items i1, i2, …, which 60% of the people endorse with the chance 0.8, and the rest 0.2.
inline Frame answers(std::size_t people, std::size_t items, std::uint64_t seed = 1) {
  Random random(seed);
  Frame frame;
  for (std::size_t person = 0; person < people; ++person) {
    const double chance = random.uniform() < 0.6 ? 0.8 : 0.2;
    for (std::size_t item = 1; item <= items; ++item) {
      frame["i" + std::to_string(item)].push_back(random.uniform() < chance ? 1 : 0);
    }
  }
  return frame;
}

inline Specification latent_classes(std::size_t items) {
  Specification specification{.formula = "i1 ~ 1", .family = "binomial"};
  for (std::size_t item = 2; item <= items; ++item) {
    specification.other_responses.push_back(
        {.formula = "i" + std::to_string(item) + " ~ 1", .family = "binomial"});
  }
  return specification;
}

inline FitOptions quickly(std::size_t k) {
  FitOptions options;
  options.k = k;
  options.starts = 3;
  options.threads = 1;
  options.covariance = Covariance::kObserved;
  return options;
}

}  // namespace wmlr::trial
