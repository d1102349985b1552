// The problems on which bench/search.cpp tries the search. They are of the kinds in
// docs/solvers.md, but have so few rows for their parameters that the search often fails.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "common/frame.hpp"
#include "common/rounds.hpp"

namespace wmlr::bench {

struct ProblemKind {
  std::string name;
  std::function<std::unique_ptr<trial::Rounds>(std::uint64_t seed)> make;
};

inline FitOptions searching(std::size_t k, std::size_t k_max, std::uint64_t seed) {
  FitOptions options;
  options.k = k;
  options.k_max = k_max;
  options.seed = seed;
  options.threads = 1;
  return options;
}

// With no `k_max`, the search is for the true k alone.
inline ProblemKind simulated(const std::string& name, const SimulateOptions& setting,
                             std::size_t k = 0, std::size_t k_max = 0) {
  return {name, [=](std::uint64_t seed) {
            SimulateOptions seeded = setting;
            seeded.seed = seed;
            const Simulation data = simulate(seeded);
            return std::make_unique<trial::Rounds>(
                data.sites(1), data.truth.specification,
                k_max > 0 ? searching(k, k_max, seed) : searching(setting.k, setting.k, seed));
          }};
}

struct Line {
  double share;
  double intercept;
  double slope;
  double sigma;
};

// The last line takes the share that the others leave. `idle` predictors have no effect on y.
inline ProblemKind on_lines(const std::string& name, std::size_t rows, std::size_t idle,
                            const std::vector<Line>& lines, const FitOptions& unseeded) {
  return {
      name, [=](std::uint64_t seed) {
        Random random(seed);
        trial::Frame frame;
        for (std::size_t row = 0; row < rows; ++row) {
          auto line = lines.begin();
          for (double rest = random.uniform(); rest > line->share && line + 1 < lines.end();) {
            rest -= line++->share;
          }
          for (std::size_t column = 0; column < idle; ++column) {
            frame["z" + std::to_string(column)].push_back(random.normal());
          }
          const double x = random.normal();
          frame["x"].push_back(x);
          frame["y"].push_back(line->intercept + line->slope * x + line->sigma * random.normal());
        }
        FitOptions options = unseeded;
        options.seed = seed;
        return std::make_unique<trial::Rounds>(std::vector<Source>{frame.table()},
                                               Specification{"y ~ ."}, options);
      }};
}

// Only the search's own seed differs from one such problem to the next.
inline ProblemKind real(const std::string& file, const Specification& model, std::size_t k) {
  return {file, [=](std::uint64_t seed) {
            return std::make_unique<trial::Rounds>(
                std::vector<Source>{File{"examples/data/" + file}}, model, searching(k, k, seed));
          }};
}

// A user may ask for a single start, and then its kind is all that counts.
inline ProblemKind one_start() {
  return {"one start", [](std::uint64_t seed) {
            const Simulation data = simulate({.n = 1000, .d = 40, .k = 3, .seed = seed});
            FitOptions options = searching(3, 3, seed);
            options.starts = 1;
            return std::make_unique<trial::Rounds>(data.sites(1), data.truth.specification,
                                                   options);
          }};
}

// Each group has a line of its own, so any k classes are a compromise, with many close optima.
inline ProblemKind unlike_groups() {
  return {"unlike groups", [](std::uint64_t seed) {
            const Simulation data = simulate({.n = 1200,
                                              .d = 3,
                                              .k = 1,
                                              .intercept = true,
                                              .group_size = 20,
                                              .seed = seed,
                                              .random = {0.5, 0.3}});
            return std::make_unique<trial::Rounds>(
                data.sites(1), Specification{.formula = "y ~ x1 + x2 + x3", .group = "group"},
                searching(4, 4, seed));
          }};
}

inline std::vector<ProblemKind> small_problems() {
  return {
      simulated("overlapping",
                {.n = 200, .k = 4, .norm = 3, .sigmas = {0.3, 0.5, 1, 2}, .intercept = true}),
      simulated("many terms", {.n = 360, .d = 36, .k = 3, .norm = 10}),
      simulated("unequal", {.n = 400, .d = 8, .k = 4, .weights = {63, 25, 8, 4}, .norm = 10}),
      simulated("seven lines", {.n = 280, .d = 5, .k = 7, .norm = 10}),
      simulated("noiseless", {.n = 220, .d = 14, .k = 4, .weights = {4, 3, 2, 1}, .norm = 1000}),
      simulated("skewed x", {.n = 300, .d = 8, .k = 4, .x = PredictorLaw::kLogNormal}),
      simulated("outliers",
                {.n = 300, .d = 5, .k = 4, .intercept = true, .noise = NoiseLaw::kOutliers}),
      simulated("groups",
                {.n = 480, .d = 3, .k = 6, .norm = 0.8, .intercept = true, .group_size = 12}),
      simulated("long groups",
                {.n = 1500, .d = 3, .k = 4, .norm = 0.25, .intercept = true, .group_size = 50}),
      unlike_groups(),
      one_start(),
      simulated("counts",
                {.n = 200, .d = 4, .k = 5, .norm = 1.5, .intercept = true, .family = "poisson"}),
      on_lines("a heap", 300, 5, {{0.08, 1.5, 0, 0.02}, {0.4, 0, 2, 1}, {1, 0, -1, 1}},
               searching(3, 3, 0)),
      on_lines("ties", 300, 0, {{0.1, 1.5, 0, 0}, {0.4, 0, 2, 1}, {1, 0, -1, 1}},
               searching(2, 2, 0)),
      on_lines("a narrow line", 200, 3, {{0.12, 1, 1, 0.02}, {0.4, 0, 2, 1}, {1, 0, -1, 1}},
               searching(3, 3, 0)),
      on_lines("parallel", 400, 10, {{0.1, 8, 2, 1}, {0.2, 4, 2, 1}, {0.2, -4, 2, 1}, {1, 0, 2, 1}},
               searching(4, 4, 0)),
      real("penguins.csv", {"bill_depth_mm ~ bill_length_mm"}, 4),
      real("gapminder.csv", {.formula = "lifeExp ~ year", .group = "country"}, 5),
  };
}

inline std::vector<ProblemKind> large_problems() {
  return {
      simulated("clear", {.n = 25'000, .d = 8, .k = 3}),
      simulated("a rare class",
                {.n = 25'000, .d = 4, .k = 3, .weights = {600, 399, 1}, .norm = 10}),
      simulated("large, unequal",
                {.n = 25'000, .d = 4, .k = 4, .weights = {70, 24, 5, 1}, .norm = 3}),
      simulated("dear rounds", {.n = 50'000, .d = 20, .k = 3, .weights = {60, 38, 2}}),
      simulated("a class that samples miss",
                {.n = 200'000, .d = 2, .k = 3, .weights = {6000, 3999, 1}, .norm = 30}),
      simulated("dear rounds, rare",
                {.n = 300'000, .d = 20, .k = 3, .weights = {600, 395, 5}, .norm = 10}),
      on_lines("far rows", 50'000, 0,
               {{1.6e-4, 300, 0, 300}, {0.33, 0, 3, 1}, {0.33, 0, -3, 1}, {1, 4, 0, 1}},
               searching(3, 3, 0)),
      simulated("surplus k", {.n = 25'000, .d = 3, .k = 2}, 3, 3),
  };
}

inline std::vector<ProblemKind> range_problems() {
  FitOptions equal_noise = searching(1, 3, 0);
  equal_noise.constraints.equal_sigma = true;
  return {
      simulated("range", {.n = 1200, .d = 4, .k = 4, .weights = {60, 30, 9, 1}}, 2, 6),
      simulated("range, clear", {.n = 25'000, .d = 3, .k = 2}, 2, 4),
      simulated("range, wide", {.n = 25'000, .d = 8, .k = 2}, 1, 6),
      on_lines("range, rare", 25'000, 2, {{0.003, 0, 5.5, 1}, {0.4, 0, 3, 1}, {1, 0, -3, 1}},
               searching(2, 3, 0)),
      on_lines("range, no gain at 2", 25'000, 0,
               {{1.0 / 6, -3.2, 1, 1}, {1.0 / 6, 3.2, 1, 1}, {1, 0, 1, 1}}, equal_noise),
  };
}

}  // namespace wmlr::bench
