// Fits made by hand, for the report to draw.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::report {

struct Dimensions {
  std::size_t k = 2;
  std::vector<std::string> numbers = {"x"};
  std::vector<Factor> factors = {};
  std::size_t rows = 400;
};

inline std::vector<std::string> numbered(const std::string& stem, std::size_t count) {
  std::vector<std::string> names(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = stem + std::to_string(i + 1);
  return names;
}

inline ErrorInterval spread_around(double value, double error) {
  return {error, value - 1.96 * error, value + 1.96 * error};
}

inline Model example_model(const Dimensions& dimensions, Random& random) {
  Model model;
  model.response = "y";
  model.specification.formula = "y ~ .";
  model.schema.factors = dimensions.factors;
  model.schema.dot_columns = dimensions.numbers;
  for (const Factor& factor : dimensions.factors)
    model.schema.dot_columns.push_back(factor.variable);
  model.terms = {"(Intercept)"};
  model.diagnostics.term_means = {1};
  model.diagnostics.term_deviations = {0};
  const auto add_term = [&](const std::string& name, double mean, double deviation) {
    model.terms.push_back(name);
    model.diagnostics.term_means.push_back(mean);
    model.diagnostics.term_deviations.push_back(deviation);
  };
  for (const std::string& name : dimensions.numbers) add_term(name, 0, 1);
  for (const Factor& factor : dimensions.factors) {
    const double share = 1 / static_cast<double>(factor.levels.size());
    for (std::size_t level = 1; level < factor.levels.size(); ++level) {
      add_term(factor.variable + "[" + factor.levels[level] + "]", share,
               std::sqrt(share * (1 - share)));
    }
  }
  const auto k = static_cast<double>(dimensions.k);
  for (std::size_t j = 0; j < dimensions.k; ++j) {
    Component component;
    component.weight = 1 / k;
    component.sigma = 0.5 + random.uniform();
    component.effective_rows = static_cast<double>(dimensions.rows) / k;
    Uncertainty spreads{spread_around(1 / k, 0.01), spread_around(component.sigma, 0.05), {}, {}};
    for (std::size_t term = 0; term < model.terms.size(); ++term) {
      component.coefficients.push_back(4 * random.normal());
      spreads.coefficients.push_back(spread_around(component.coefficients.back(), 0.4));
    }
    component.uncertainty = spreads;
    model.components.push_back(component);
  }
  for (std::size_t tried = 1; tried <= dimensions.k + 1; ++tried) {
    const auto count = static_cast<double>(tried);
    const double deviance = 1000 + 900 / std::min(count, k);
    model.selection.push_back({tried, 4 * tried - 1, -deviance / 2, deviance + 8 * count,
                               deviance + 24 * count, deviance + 40 * count, 8 * count});
  }
  model.criteria = model.selection[dimensions.k - 1];
  for (int round = 0; round < 40; ++round) {
    const double left = std::exp(-0.4 * round);
    model.history.push_back({model.criteria.log_likelihood - 300 * left, left, 3 * left, 9 * left});
  }
  model.rows = dimensions.rows;
  model.observations = static_cast<double>(dimensions.rows);
  model.sites = 1;
  model.converged = true;
  model.termination = "the parameters stopped changing";
  model.search = {20, 14, 1, {{model.criteria.log_likelihood - 3.5, 5}}};
  return model;
}

inline void count_in(Histogram& histogram, double value, double weight) {
  const auto bins = static_cast<double>(histogram.counts.size());
  const double bin = bins * (value - histogram.lower) / (histogram.upper - histogram.lower);
  histogram.counts[static_cast<std::size_t>(std::clamp(bin, 0.0, bins - 1))] += weight;
}

// A random model with an intercept and every field filled in, and rows drawn from it.
inline Fit example_fit(const Dimensions& dimensions) {
  Random random(7);
  Fit fit{example_model(dimensions, random), {}};
  Diagnostics& diagnostics = fit.model.diagnostics;
  diagnostics.residuals.assign(dimensions.k, {-4, 4, std::vector<double>(24)});
  diagnostics.certainty = {0, 1, std::vector<double>(20)};
  for (std::size_t i = 0; i < dimensions.rows; ++i) {
    SampledRow row{{1}, 0, {}};
    for (std::size_t term = 0; term < dimensions.numbers.size(); ++term) {
      row.terms.push_back(random.normal());
    }
    for (const Factor& factor : dimensions.factors) {
      const std::size_t drawn = random.below(factor.levels.size());
      for (std::size_t level = 1; level < factor.levels.size(); ++level) {
        row.terms.push_back(level == drawn ? 1 : 0);
      }
    }
    const auto mean = [&](const Component& c) {
      return std::inner_product(row.terms.begin(), row.terms.end(), c.coefficients.begin(), 0.0);
    };
    const Component& own = fit.model.components[i % dimensions.k];
    row.response = mean(own) + own.sigma * random.normal();
    std::vector<double> residuals;
    for (const Component& c : fit.model.components) {
      residuals.push_back((row.response - mean(c)) / c.sigma);
      row.probabilities.push_back(std::exp(-residuals.back() * residuals.back() / 2) / c.sigma);
    }
    const double total = std::accumulate(row.probabilities.begin(), row.probabilities.end(), 0.0);
    for (std::size_t j = 0; j < dimensions.k; ++j) {
      row.probabilities[j] /= total;
      count_in(diagnostics.residuals[j], residuals[j], row.probabilities[j]);
    }
    count_in(diagnostics.certainty, std::ranges::max(row.probabilities), 1);
    fit.sample.push_back(row);
  }
  return fit;
}

}  // namespace wmlr::report
