// How the terms move when one predictor moves and the others stay at their means.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "formula/axes.hpp"
#include "wmlr/model.hpp"

namespace wmlr::report {

// A term that follows from another, t: I(t^power), or the interaction of t with `partner`.
struct Follower {
  std::size_t term = 0;
  double power = 1;
  std::optional<std::size_t> partner = {};
};

struct Driver {
  std::size_t term = 0;
  std::vector<Follower> followers = {};
};

// One predictor as an axis. A position on it is the predictor's value, or the index of its level.
struct Effect {
  std::string name;
  std::vector<std::string> levels;    // Empty for a number.
  std::vector<Driver> drivers;        // A number's one term, or the indicators of the last levels.
  std::optional<TermAxis> axis = {};  // In their place, for a number such as the x of poly(x, 3).

  double position(const std::vector<double>& terms) const;
  std::vector<double> terms_at(double position, const std::vector<double>& means) const;

  // Of a number.
  bool is_straight() const { return !axis && drivers[0].followers.empty(); }
  std::array<double, 2> span(const Diagnostics& sums) const;  // Where most rows lie.
};

// Σ_j π_j |β_j| × the term's standard deviation: how far it moves the response.
double influence(const Model& model, std::size_t term);

// Every predictor, the most influential first.
std::vector<Effect> effects(const Model& model);

}  // namespace wmlr::report
