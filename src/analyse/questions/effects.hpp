// How the terms move when one predictor moves and the others stay at their means.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/formula/axes.hpp"
#include "wmlr/model.hpp"

namespace wmlr::report {

// One predictor as an axis. A position on it is the predictor's value, or the index of its level.
struct Effect {
  std::string name;
  std::vector<std::size_t> moved;     // The terms that it enters.
  std::optional<TermAxis> axis = {};  // Without one, it is a single term.
  bool is_binary = false;             // A number that is always 0 or 1, which are then its levels.

  std::vector<std::string> levels() const;  // Empty for a number.
  double position(const std::vector<double>& terms) const;
  std::vector<double> terms_at(double position, const std::vector<double>& means) const;
  std::array<double, 2> span(const Diagnostics& sums) const;  // Where most rows lie.
};

// Σ_j π_j |β_j| × the term's standard deviation: how far it moves the response.
double influence(const Model& model, std::size_t term);

// Every predictor, the most influential first.
std::vector<Effect> effects(const Model& model);

}  // namespace wmlr::report
