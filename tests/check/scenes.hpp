// Two classes of any family, with or without a known fault, for the tests and the benchmark.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>

#include "analyse/fit_check/session.hpp"
#include "common/frame.hpp"
#include "engine/sites/local_federation.hpp"
#include "model/families/family.hpp"
#include "wmlr/check.hpp"

namespace wmlr::trial {

// It stops before the distance, which takes most of a check's time.
inline Check test_of(const Model& model, const Frame& frame) {
  std::vector<SiteTable> tables = read_sites({frame.table()}, model.specification, {1});
  CheckSession session(model, describe(tables));
  LocalFederation sites(std::move(tables), model.schema, Workers(1));
  while (session.stage() <= CheckSession::Stage::kTest) {
    session.accept(sites.sum(session.request()));
  }
  return session.result();
}

struct Scene {
  Specification specification = {"y ~ x1 + x2"};
  std::size_t rows = 500;
  std::size_t group_size = 1;
  double x_shift = 0;  // Of x1.
  Covariance covariance = Covariance::kObserved;

  // Faults, which truth() does not have.
  double bend = 0;          // × x1², in both classes.
  double noise_slope = 0;   // Of log σ on x1.
  double weight_slope = 0;  // Of the second class's log odds on x1.
  double tail_df = 0;
  double third_class = 0;  // Its share.
  double group_noise = 0;
  double y_shift = 0;
  double interaction = 0;  // × x1 x2, in both classes.

  const Family& family() const { return family_named(specification.family); }

  std::array<double, 3> line(std::size_t j) const {
    constexpr std::array<std::array<double, 3>, 3> kLines = {{{2, 2, 1}, {-1, -1, 1}, {0, 1, -2}}};
    constexpr std::array<std::array<double, 3>, 3> kLinks = {
        {{2, 0.4, 0.2}, {0, -0.5, 0.3}, {1, 0, -1}}};
    return family().traits.has_sigma ? kLines.at(j) : kLinks.at(j);
  }

  Frame draw(std::uint64_t seed) const {
    Random random(seed, rows);
    Frame frame;
    std::size_t j = 0;
    double effect = 0;
    bool at_point = false;
    double weight = 1;
    for (std::size_t row = 0; row < rows; ++row) {
      const double x1 = random.normal() + x_shift;
      const double x2 = random.normal();
      if (row % group_size == 0) {
        j = random.uniform() < 1 / (1 + 1.5 * std::exp(-weight_slope * x1)) ? 1 : 0;
        j = random.uniform() < third_class ? 2 : j;
        effect = (specification.random.empty() ? group_noise : 1) * random.normal();
        at_point = specification.point_mass && random.uniform() < 0.2;
        weight = std::exp(0.5 * random.normal() + 0.2 * x1);
      }
      const auto [intercept, first, second] = line(j);
      const Conditional at{
          intercept + first * x1 + second * x2 + bend * x1 * x1 + interaction * x1 * x2 + effect,
          std::exp(noise_slope * x1),
          {tail_df > 0 ? tail_df : 5},
          specification.trials.empty() ? 1.0 : 10.0};
      const double y = (tail_df > 0 ? t_family() : family()).draw(at, random) + y_shift;
      for (const auto& [name, value] : {std::pair("y", at_point ? 0 : y),
                                        {"x1", x1},
                                        {"x2", x2},
                                        {"trials", at.trials},
                                        {"survey", weight},
                                        {"group", std::floor(1.0 * row / group_size)}}) {
        frame[name].push_back(value);
      }
    }
    return specification.row_weights.empty() ? frame : tallied(frame);
  }

  // Equal rows become one, with a column `copies`. It is for counts, on a coarse grid of x.
  Frame tallied(Frame frame) const {
    std::map<std::array<double, 3>, double> copies;
    Random random(std::bit_cast<std::uint64_t>(frame["x1"][0]));
    for (std::size_t row = 0; row < rows; ++row) {
      const double x1 = std::round(frame["x1"][row]);
      const double x2 = std::round(frame["x2"][row]);
      const auto [intercept, first, second] = line(random.uniform() < 0.4 ? 1 : 0);
      ++copies[{x1, x2, family().draw({intercept + first * x1 + second * x2}, random)}];
    }
    Frame result;
    for (const auto& [values, count] : copies) {
      result["x1"].push_back(values[0]);
      result["x2"].push_back(values[1]);
      result["y"].push_back(values[2]);
      result["copies"].push_back(count);
    }
    return result;
  }

  Model truth() const {
    Model model;
    model.specification = specification;
    model.response = "y";
    model.terms = {"(Intercept)", "x1", "x2"};
    const double share = specification.point_mass ? 0.8 : 1;
    for (std::size_t j = 0; j < 2; ++j) {
      const std::array<double, 3> own = line(j);
      Component& component = model.components.emplace_back();
      component.weight = share * (j == 0 ? 0.6 : 0.4);
      component.sigma = family().traits.has_sigma ? 1 : 0;
      component.coefficients = {own.begin(), own.end()};
      for (const ShapeParameter& parameter : family().traits.shapes) {
        parameter.set_in(component, 5);
      }
      if (!specification.random.empty()) {
        component.random_covariance = {{1}};
        model.random_terms = {"(Intercept)"};
      }
    }
    if (specification.point_mass) {
      Component& point = model.components.emplace_back();
      point.weight = 1 - share;
      point.coefficients = {0, 0, 0};
      point.point_mass = specification.point_mass;
    }
    model.criteria.k = 2;
    return model;
  }

  // From the truth, which spares the search.
  Model fit(const Frame& frame, const Constraints& constraints = {}) const {
    FitOptions options;
    options.start = truth();
    options.constraints = constraints;
    options.covariance = covariance;
    options.tolerance = 1e-4;
    options.threads = 1;
    return frame.fit(specification, options);
  }
};

}  // namespace wmlr::trial
