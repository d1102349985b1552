// A random model with untidy data, as a user would give it to `wmlr fit`.
//
// To cover a new family, option or kind of untidiness, add a line to kFamilies or kIngredients.
#pragma once

#include <rapidcheck.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/random.hpp"
#include "common/frame.hpp"
#include "model/families/family.hpp"

namespace wmlr::trial {

// rapidcheck makes each choice, and shrinks a failure towards the first value of each.
template <typename Value>
Value one_of(std::vector<Value> values) {
  return values[*rc::gen::resize(rc::kNominalSize,
                                 rc::gen::inRange<std::size_t>(0, values.size()))];
}

inline std::size_t below(std::size_t bound) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, bound));
}

struct Draw {
  Random random;  // For the cells, which are too many to shrink.
  Frame data;
  std::map<std::string, std::string> flags;                          // A switch has an empty value.
  std::vector<std::pair<std::string, std::string>> other_responses;  // Formulas and families.
  std::vector<std::string> ingredients;
  std::size_t group_size = 1;
  std::size_t sites = 1;

  bool has(const std::string& flag) const { return flags.contains(flag); }
  bool is_family(const std::string& name) const { return flags.at("--family") == name; }
  bool is_continuous() const { return family_named(flags.at("--family")).traits.has_sigma; }
  bool is_in(Domain domain) const {
    return family_named(flags.at("--family")).traits.domain == domain;
  }

  double poisson(double mean) {
    double count = 0;
    for (double time = -std::log(random.uniform()); time < mean; ++count) {
      time -= std::log(random.uniform());
    }
    return count;
  }

  // Changes about this share of a column's cells.
  template <typename Change>
  void change(const std::string& column, double share, const Change& changed) {
    for (double& cell : data[column]) {
      cell = random.uniform() < share ? changed(cell) : cell;
    }
  }

  // Adds the column `w`, which is constant within each run of `run` rows.
  void add_weights(const std::string& flag, std::size_t run) {
    const std::size_t kind = below(4);
    const std::size_t heavy = random.below(data.rows()) / run;
    std::vector<double> weights(data.rows());
    for (std::size_t row = 0; row < weights.size(); ++row) {
      const std::array kinds{1 + poisson(2), 10.0, std::exp(random.normal()),
                             row / run == heavy ? 1000.0 : 1.0};
      weights[row] = row % run == 0 ? kinds.at(kind) : weights[row - 1];
    }
    data["w"] = std::move(weights);
    flags[flag] = "w";
  }
};

struct DrawnFamily {
  const char* name;
  double (*response)(Draw&, double eta);
};

inline constexpr double kDrawnTrials = 8;

inline double drawn_successes(Draw& draw, double eta) {
  double successes = 0;
  for (double trial = 0; trial < kDrawnTrials; ++trial) {
    successes += draw.random.uniform() < 1 / (1 + std::exp(-eta)) ? 1 : 0;
  }
  return successes;
}

inline double drawn_level(Draw& draw, double eta) {
  return std::clamp(std::round(2 * std::asinh(eta + draw.random.normal() / 2)), -2.0, 3.0);
}

inline constexpr std::array kFamilies{
    DrawnFamily{"normal", [](Draw& draw, double eta) { return eta + draw.random.normal() / 2; }},
    DrawnFamily{"t",
                [](Draw& draw, double eta) {
                  const double noise = draw.random.normal() / 2;
                  return eta + noise / std::sqrt(-std::log(draw.random.uniform()));
                }},
    DrawnFamily{"gamma",
                [](Draw& draw, double eta) {
                  return -std::log(draw.random.uniform() * draw.random.uniform()) *
                         std::exp(eta / 2);
                }},
    DrawnFamily{"poisson",
                [](Draw& draw, double eta) { return draw.poisson(std::exp(1 + eta / 3)); }},
    DrawnFamily{"negative-binomial",
                [](Draw& draw, double eta) {
                  return draw.poisson(-std::log(draw.random.uniform()) * std::exp(1 + eta / 3));
                }},
    DrawnFamily{"binomial", drawn_successes},
    DrawnFamily{
        "beta-binomial",
        [](Draw& draw, double eta) { return drawn_successes(draw, eta + draw.random.normal()); }},
    DrawnFamily{"skewed",
                [](Draw& draw, double eta) { return eta - std::log(draw.random.uniform()) / 2; }},
    DrawnFamily{"flat", [](Draw& draw, double eta) { return eta + draw.random.uniform(); }},
    DrawnFamily{
        "lognormal",
        [](Draw& draw, double eta) { return std::exp(eta / 2 + draw.random.normal() / 3); }},
    DrawnFamily{"weibull",
                [](Draw& draw, double eta) {
                  return std::sqrt(-std::log(draw.random.uniform())) * std::exp(eta / 2);
                }},
    DrawnFamily{
        "beta",
        [](Draw& draw, double eta) { return 1 / (1 + std::exp(draw.random.normal() / 2 - eta)); }},
    DrawnFamily{"ordinal-probit", drawn_level},
    DrawnFamily{"ordinal-logit", drawn_level}};

struct Ingredient {
  const char* name;
  std::size_t percent;  // Of the draws that it suits.
  bool (*suits)(const Draw&);
  void (*add)(Draw&);
};

inline bool always(const Draw& /*draw*/) { return true; }
inline bool continuous(const Draw& draw) { return draw.is_continuous(); }
inline bool without_serial_noise(const Draw& draw) {
  return draw.is_continuous() && !draw.has("--serial");
}
inline bool unbounded(const Draw& draw) {
  return !draw.has("--trials") && !draw.is_in(Domain::kShares);
}
inline bool on_a_scale(const Draw& draw) { return draw.is_continuous() && unbounded(draw); }
inline bool unweighted(const Draw& draw) { return !draw.data.columns.contains("w"); }

inline std::vector<std::string> shapes_with_formulas(const Draw& draw) {
  std::vector<std::string> names(draw.has("--zero-inflated") ? 1 : 0, "zero_share");
  for (const ShapeParameter& own : family_named(draw.flags.at("--family")).traits.shapes) {
    names.insert(names.end(), own.row_range ? 1 : 0, own.name);
  }
  return names;
}

// They are added in this order, so each sees what the earlier ones have done.
inline constexpr std::array kIngredients{
    Ingredient{"rating", 35, on_a_scale,
               [](Draw& draw) {
                 const auto top = one_of<double>({5, 3, 7, 10});
                 draw.change("y", 1, [top](double y) {
                   return std::clamp(std::round(top * (0.6 + y / 6)), 1.0, top);
                 });
               }},
    Ingredient{"rounding", 15, on_a_scale,
               [](Draw& draw) { draw.change("y", 1, [](double y) { return std::round(y); }); }},
    Ingredient{
        "heaps", 15, unbounded,
        [](Draw& draw) { draw.change("y", 0.3, [](double y) { return 5 * std::round(y / 5); }); }},
    Ingredient{"zeros", 15, always,
               [](Draw& draw) {
                 draw.change("y", 0.25, [](double) { return 0; });
                 if (below(2) == 1) {
                   draw.flags["--point-mass"] = "0";
                 } else if (draw.is_in(Domain::kCounts) && below(2) == 1) {
                   draw.flags["--zero-inflated"] = "";
                 }
               }},
    Ingredient{"codes", 12, unbounded,
               [](Draw& draw) {
                 const auto code = one_of<double>({9, 99});
                 draw.change("y", 0.02, [code](double) { return code; });
               }},
    Ingredient{
        "outliers", 15, unbounded,
        [](Draw& draw) { draw.change("y", 0.01, [&](double y) { return y + draw.poisson(40); }); }},
    Ingredient{
        "censoring", 60,
        [](const Draw& draw) { return draw.is_family("weibull") || draw.is_family("lognormal"); },
        [](Draw& draw) {
          const auto longest = one_of<double>({5, 1});
          draw.data.derive("end", [&](std::size_t) {
            return longest * std::min(1.0, 2 * draw.random.uniform());
          });
          draw.flags["--formula"] = "Surv(pmin(y, end), y < end) ~ x";
        }},
    Ingredient{"far predictor", 8, always,
               [](Draw& draw) { draw.data["x"][draw.random.below(draw.data.rows())] = 50; }},
    Ingredient{"coarse predictor", 30, always,
               [](Draw& draw) {
                 const bool indicator = below(2) == 1;
                 draw.change("x", 1, [indicator](double x) {
                   return indicator ? static_cast<double>(x > 0) : std::round(x);
                 });
               }},
    Ingredient{"second predictor", 30, always,
               [](Draw& draw) {
                 draw.flags["--formula"] += " + z";
                 if (below(3) == 2) {
                   draw.flags["--shared"] = "z";
                 }
               }},
    Ingredient{"offset", 8, always,
               [](Draw& draw) {
                 draw.data.derive("o", [&](std::size_t) { return draw.random.uniform(); });
                 draw.flags["--offset"] = "o";
               }},
    Ingredient{"random effects", 30,
               [](const Draw& draw) { return draw.has("--group") && draw.data.rows() <= 300; },
               [](Draw& draw) {
                 draw.flags["--random"] = one_of<std::string>({"~ 1", "~ 1 + x"});
                 draw.flags["--random-covariance"] =
                     one_of<std::string>({"each", "common", "proportional"});
               }},
    Ingredient{"serial noise", 20,
               [](const Draw& draw) { return draw.has("--group") && draw.is_family("normal"); },
               [](Draw& draw) {
                 draw.flags["--serial"] = one_of<std::string>({"z", "x"});
               }},
    Ingredient{"limits", 20, without_serial_noise,
               [](Draw& draw) {
                 draw.flags[one_of<std::string>({"--upper-limit", "--lower-limit"})] =
                     draw.is_family("beta") ? "0.6" : "2.5";
               }},
    Ingredient{"scale", 40, [](const Draw& draw) { return draw.is_family("beta"); },
               [](Draw& draw) {
                 draw.change("y", 1, [](double y) { return 30 * y; });
                 draw.flags["--scale-max"] = "30";
               }},
    Ingredient{"sigma formula", 15, without_serial_noise,
               [](Draw& draw) {
                 draw.flags["--sigma-formula"] = one_of<std::string>({"~ x", "~ x + c"});
               }},
    Ingredient{"class formula", 15, always,
               [](Draw& draw) { draw.flags["--class-formula"] = "~ c"; }},
    Ingredient{"equal sigma", 10, continuous, [](Draw& draw) { draw.flags["--equal-sigma"] = ""; }},
    Ingredient{"equal shape", 15,
               [](const Draw& draw) {
                 return !family_named(draw.flags.at("--family")).traits.shapes.empty();
               },
               [](Draw& draw) { draw.flags["--equal-shape"] = ""; }},
    Ingredient{"row weights", 20, always, [](Draw& draw) { draw.add_weights("--weights", 1); }},
    Ingredient{"group weights", 20,
               [](const Draw& draw) { return draw.has("--group") && unweighted(draw); },
               [](Draw& draw) { draw.add_weights("--group-weights", draw.group_size); }},
    Ingredient{"sampling weights", 15, unweighted,
               [](Draw& draw) { draw.add_weights("--sampling-weights", draw.group_size); }},
    // An option is given once for all the responses, so it must suit any family.
    Ingredient{"more responses", 25,
               [](const Draw& draw) {
                 return std::ranges::none_of(
                     std::array{"--point-mass", "--trials", "--shared", "--random", "--upper-limit",
                                "--lower-limit", "--sigma-formula", "--offset"},
                     [&draw](const char* flag) { return draw.has(flag); });
               },
               [](Draw& draw) {
                 for (std::size_t count = 1 + below(3); count > 0; --count) {
                   const DrawnFamily& family = kFamilies.at(one_of<std::size_t>({0, 2, 3}));
                   const std::string name = "y" + std::to_string(count);
                   draw.data.derive(name, [&](std::size_t row) {
                     return family.response(draw, draw.data["line"][row]);
                   });
                   draw.change(name, one_of<double>({0, 0.2, 0.8}), [](double) { return NAN; });
                   draw.other_responses.emplace_back(name + one_of<std::string>({" ~ 1", " ~ x"}),
                                                     family.name);
                 }
               }},
    Ingredient{"criterion", 10, always,
               [](Draw& draw) {
                 draw.flags["--criterion"] = one_of<std::string>({"bic", "aic", "icl"});
               }},
    Ingredient{"method", 15, always,
               [](Draw& draw) {
                 draw.flags["--method"] = one_of<std::string>({"em", "gem"});
               }},
    // These draws take a tenth of the time, and reach poor optima that a search would leave.
    Ingredient{"few starts", 60, always, [](Draw& draw) { draw.flags["--starts"] = "3"; }},
    Ingredient{"sites", 25, always, [](Draw& draw) { draw.sites = 2 + below(2); }},
    Ingredient{"parameter formula", 30,
               [](const Draw& draw) { return !shapes_with_formulas(draw).empty(); },
               [](Draw& draw) {
                 const std::vector<std::string> names = shapes_with_formulas(draw);
                 std::string& formula = draw.flags["--parameter-formula"] =
                     names[below(names.size())];
                 formula += draw.other_responses.empty() ? "" : "[y]";
                 formula += one_of<std::string>({" ~ x", " ~ x + c"});
               }}};

// One to three true lines in x, whose classes depend a little on c. Nothing depends on z.
inline void add_rows(Draw& draw, const DrawnFamily& family, std::size_t rows) {
  const std::size_t classes = 1 + below(3);
  const auto gap = one_of<double>({2, 0.5});
  double covariate = 0;
  double line = 0;
  double effect = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t group = row / draw.group_size;
    if (row % draw.group_size == 0) {
      covariate = draw.random.normal();
      line = static_cast<double>(draw.random.below(covariate < 1 ? classes : 1));
      effect = draw.random.normal() / 4;
    }
    const double x = draw.random.normal();
    const double eta = x + effect + gap * line * (0.5 - x / 2);
    draw.data["y"].push_back(family.response(draw, eta));
    draw.data["x"].push_back(x);
    draw.data["z"].push_back(draw.random.normal());
    draw.data["c"].push_back(covariate);
    draw.data["line"].push_back(line);
    draw.data["g"].push_back(static_cast<double>(group));
  }
}

// Only within a rapidcheck property.
inline Draw draw_a_fit() {
  constexpr std::size_t kSeeds = 1'000'000;
  Draw draw;
  const std::size_t seed =
      *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0UL, kSeeds)));
  draw.random = Random(seed);
  // Half of the draws are normal, since most options are for that family.
  const DrawnFamily& family = kFamilies.at(below(2) == 0 ? 0 : 1 + below(kFamilies.size() - 1));
  draw.flags = {{"--formula", "y ~ x"},
                {"--family", family.name},
                {"--seed", std::to_string(seed)},
                {"-k", one_of<std::string>({"1..2", "1..3", "2..3", "1..4", "1..6"})}};
  draw.group_size = one_of<std::size_t>({1, 1, 1, 3, 10});
  if (draw.group_size > 1) {
    draw.flags["--group"] = "g";
  }
  add_rows(draw, family, one_of<std::size_t>({30, 80, 300, 1100, 3000}));
  if (family_named(family.name).has_trials()) {
    draw.data.derive("n", [](std::size_t) { return kDrawnTrials; });
    draw.flags["--trials"] = "n";
  }
  for (const Ingredient& ingredient : kIngredients) {
    if (below(100) >= 100 - ingredient.percent && ingredient.suits(draw)) {
      ingredient.add(draw);
      draw.ingredients.emplace_back(ingredient.name);
    }
  }
  return draw;
}

}  // namespace wmlr::trial
