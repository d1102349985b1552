#include "analyse/simulate/truth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/families/family.hpp"
#include "model/terms.hpp"

namespace wmlr {
namespace {

Specification true_specification(const SimulateOptions& options) {
  Specification specification{.formula = options.intercept ? "y ~ ." : "y ~ 0 + .",
                              .group = options.group_size > 1 ? "group" : "",
                              .family = options.family,
                              .offset = options.offset ? "offset" : "",
                              .trials = options.trials > 1 ? "trials" : "",
                              .point_mass = options.point_mass};
  for (std::size_t effect = 0; effect < options.random.size(); ++effect) {
    specification.random += effect == 0 ? "~ 1" : fmt::format(" + x{}", effect);
  }
  return specification;
}

void set_spread(const SimulateOptions& options, std::size_t j, Component& component) {
  const Family& family = family_named(options.family);
  component.sigma = family.traits.has_sigma ? options.sigmas[j % options.sigmas.size()] : 0;
  for (const ShapeParameter& own : family.traits.shapes) {
    own.set_in(component, own.name == "df" ? options.df : options.theta);
  }
  for (std::size_t effect = 0; effect < options.random.size(); ++effect) {
    component.random_covariance.emplace_back(options.random.size())[effect] =
        std::pow(options.random[effect], 2);
  }
}

std::vector<Component> true_components(const SimulateOptions& options, std::size_t terms) {
  const auto weights =
      options.weights.empty() ? std::vector<double>(options.k, 1) : options.weights;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double at_point = options.point_mass ? options.point_mass_weight : 0;
  Random random(options.seed, kTruthStream);
  std::vector<Component> components(options.k);
  for (std::size_t j = 0; j < options.k; ++j) {
    components[j].weight = weights[j] / total * (1 - at_point);
    components[j].coefficients = point_on_sphere(terms, options.norm, random);
    set_spread(options, j, components[j]);
  }
  if (options.symmetric) {
    const auto& beta = components[0].coefficients;
    std::transform(beta.begin(), beta.end(), components[1].coefficients.begin(), std::negate());
  }
  std::stable_sort(components.begin(), components.end(),
                   [](const Component& a, const Component& b) { return a.weight > b.weight; });
  if (options.point_mass) {
    Component& point = components.emplace_back();
    point.weight = at_point;
    point.coefficients.resize(terms);
    point.point_mass = options.point_mass;
  }
  return components;
}

}  // namespace

std::vector<double> point_on_sphere(std::size_t size, double radius, Random& random) {
  std::vector<double> point(size);
  std::generate(point.begin(), point.end(), [&] { return random.normal(); });
  const double length =
      std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0));
  for (double& value : point) {
    value *= radius / length;
  }
  return point;
}

Model true_model(const SimulateOptions& options) {
  Model model;
  model.specification = true_specification(options);
  model.response = "y";
  if (options.intercept) {
    model.terms.emplace_back(kInterceptTerm);
  }
  for (std::size_t column = 1; column <= options.d; ++column) {
    model.terms.push_back(fmt::format("x{}", column));
    model.schema.dot_columns.push_back(model.terms.back());
  }
  for (std::size_t effect = 0; effect < options.random.size(); ++effect) {
    model.random_terms.push_back(effect == 0 ? kInterceptTerm : fmt::format("x{}", effect));
  }
  model.components = true_components(options, model.terms.size());
  model.constraints.symmetric = options.symmetric;
  model.covariance = Covariance::kNone;
  model.criteria.k = options.k;
  model.rows = options.n;
  model.sites = 1;
  model.converged = true;
  model.termination = {"simulated", {}};
  return model;
}

}  // namespace wmlr
