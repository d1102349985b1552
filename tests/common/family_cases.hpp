// Two clear classes in each kind of model, drawn without the library's families.
#pragma once

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "common/frame.hpp"

namespace wmlr::trial {

inline double poisson_by_waiting(double mean, Random& random) {
  double count = 0;
  for (double time = -std::log(random.uniform()); time < mean; time -= std::log(random.uniform())) {
    ++count;
  }
  return count;
}

// Groups of five rows share a class. Each response has the slopes 0.5 and −0.5 in x, in its units.
inline Frame family_frame(std::size_t rows, std::uint64_t seed = 1) {
  Frame frame;
  Random random(seed);
  Random more(seed, 1);
  Random later(seed, 2);
  Random last(seed, 3);
  double label = 0;
  double level = 0;
  double slope = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    if (row % 5 == 0) {
      label = random.uniform() < 0.6 ? 0 : 1;
      level = random.normal();
      slope = 0.5 * level + random.normal();
    }
    const double x = random.normal();
    const double offset = random.uniform();
    const double eta = label == 0 ? 2 + 0.5 * x : -0.5 * x;
    const auto gamma = [&random] {  // With shape 2.
      return -std::log(random.uniform() * random.uniform());
    };
    double successes = 0;
    for (int trial = 0; trial < 12; ++trial) {
      successes += random.uniform() < 1 / (1 + std::exp(1 - eta)) ? 1 : 0;
    }
    const double count = poisson_by_waiting(std::exp(eta + offset), random);
    const double rate = gamma() / 2;
    const double noise = random.normal();
    const bool zero = random.uniform() < 0.25;
    const double chance = 1 / (1 + std::exp(1 - eta));
    const double share = boost::math::ibeta_inv(12 * chance, 12 * (1 - chance), more.uniform());
    double spread_successes = 0;
    for (int trial = 0; trial < 12; ++trial) {
      spread_successes += more.uniform() < share ? 1 : 0;
    }
    const double hidden = eta + later.normal();
    const double life = std::exp(eta) * std::pow(-std::log(later.uniform()), 0.3);
    const double followed = 20 * later.uniform();
    const std::pair<const char*, double> cells[] = {
        {"group", static_cast<double>(row / 5)},  // NOLINT(bugprone-integer-division)
        {"label", label},
        {"x", x},
        {"other", random.normal()},
        {"offset", offset},
        {"trials", 12},
        {"w", static_cast<double>(1 + row % 3)},
        {"count", count},
        {"spread_count", poisson_by_waiting(std::exp(2 * eta) * rate, random)},
        {"successes", successes},
        {"heavy", eta + 0.3 * noise / std::sqrt(gamma() / 2)},
        {"curve", eta + 0.3 * (level + slope * x + noise)},
        {"amount", std::exp(eta) * rate},
        {"funnel", eta + 0.3 * std::exp(offset) * noise},
        {"rating", std::round(eta + 0.3 * noise)},
        {"inflated", zero ? 0 : count},
        {"spend", zero ? 0 : eta + offset + 0.3 * noise},
        {"lopsided", eta + 0.4 * std::sinh(0.8 * std::asinh(noise) + 0.5)},
        {"even", eta + 0.25 * noise + offset},
        {"wage", std::exp(eta + 0.3 * noise)},
        {"life", std::exp(eta) * std::pow(-std::log(1 - offset), 0.3)},
        {"grade", hidden < -0.5  ? 1
                  : hidden < 0.3 ? 2
                  : hidden < 1.8 ? 3
                  : hidden < 2.4 ? 4
                                 : 5},
        {"time", std::min(life, followed)},
        {"event", life < followed ? 1 : 0},
        {"cost", zero ? 0 : std::exp(eta + 0.3 * noise)},
        {"share", share},
        {"score", 33 * share - 3},
        {"spread_successes", spread_successes}};
    for (const auto& [name, value] : cells) {
      frame[name].push_back(value);
    }
    const double logistic = eta + std::log(1 / last.uniform() - 1);
    frame["rank"].push_back(std::clamp(std::round(logistic), -1.0, 4.0));
    frame["inflated_spread"].push_back(zero ? 0 : frame["spread_count"].back());
  }
  return frame;
}

inline std::vector<Specification> family_specifications() {
  return {
      {.formula = "count ~ x", .family = "poisson", .offset = "offset"},
      {.formula = "successes ~ x + other",
       .class_formula = "~ offset",
       .shared = "other",
       .family = "binomial",
       .trials = "trials"},
      {.formula = "spread_count ~ x", .group = "group", .family = "negative-binomial"},
      {.formula = "heavy ~ x", .row_weights = "w", .family = "t"},
      {.formula = "curve ~ x", .group = "group", .random = "~ 1"},
      {.formula = "curve ~ x", .row_weights = "w", .group = "group", .random = "~ 1 + x"},
      {.formula = "inflated ~ x", .family = "poisson", .offset = "offset", .point_mass = 0},
      {.formula = "spend ~ x", .class_formula = "~ other", .offset = "offset", .point_mass = 0},
      {.formula = "count ~ x + other + w",
       .shared = "w",
       .family = "poisson",
       .offset = "offset",
       .nested = "other@2"},
      {.formula = "amount ~ x", .group = "group", .family = "gamma"},
      {.formula = "amount ~ x",
       .group = "group",
       .family = "gamma",
       .sigma_formula = "~ other",
       .upper_limit = 12},
      {.formula = "funnel ~ x", .sigma_formula = "~ offset + x", .lower_limit = -0.5},
      {.formula = "heavy ~ x",
       .row_weights = "w",
       .family = "t",
       .sigma_formula = "~ x",
       .upper_limit = 2.5},
      {.formula = "rating ~ x",
       .group = "group",
       .lower_limit = -1,
       .upper_limit = 3,
       .rounded_to = 1},
      {.formula = "lopsided ~ x", .family = "skewed", .sigma_formula = "~ other"},
      {.formula = "funnel ~ x",
       .family = "skewed",
       .sigma_formula = "~ other",
       .lower_limit = -0.5,
       .upper_limit = 2},
      {.formula = "rating ~ x",
       .family = "skewed",
       .lower_limit = -1,
       .upper_limit = 3,
       .rounded_to = 1},
      {.formula = "even ~ x", .family = "flat"},
      {.formula = "grade ~ x", .group = "group", .family = "ordinal-probit"},
      {.formula = "rank ~ x", .group = "group", .family = "ordinal-logit"},
      {.formula = "Surv(time, event) ~ x", .family = "weibull"},
      {.formula = "Surv(time, event) ~ x",
       .group = "group",
       .family = "lognormal",
       .sigma_formula = "~ other"},
      {.formula = "cost ~ x", .class_formula = "~ other", .family = "lognormal", .point_mass = 0},
      {.formula = "wage ~ x", .family = "lognormal"},
      {.formula = "life ~ x", .family = "weibull", .sigma_formula = "~ other"},
      {.formula = "share ~ x", .group = "group", .family = "beta", .sigma_formula = "~ other"},
      {.formula = "score ~ x",
       .group = "group",
       .family = "beta",
       .upper_limit = 28,
       .scale_min = -3,
       .scale_max = 30},
      {.formula = "spread_successes ~ x",
       .group = "group",
       .family = "beta-binomial",
       .trials = "trials"},
      {.formula = "inflated ~ x",
       .group = "group",
       .family = "poisson",
       .offset = "offset",
       .zero_inflated = true},
      {.formula = "inflated_spread ~ x",
       .group = "group",
       .family = "negative-binomial",
       .zero_inflated = true}};
}

inline std::string name_of(const Specification& model) {
  return model.family + ": " + model.formula + " " + model.random;
}

}  // namespace wmlr::trial
