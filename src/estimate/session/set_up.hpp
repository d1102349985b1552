// The rounds that turn a model's terms into a Problem: the totals, and then the second moments.
// They also settle what the weights mean, how the response was measured, and how large k may be.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "engine/sites/request.hpp"
#include "estimate/optimize/problem.hpp"
#include "estimate/session/totals.hpp"

namespace wmlr {

// All that a fit knows before its search. A set-up is given the first five, and may change them.
struct Draft {
  Specification specification;
  FitOptions options;
  Terms terms = {};
  Totals totals = {};
  Model model = {};

  // In a variant of another session's model: what that one found of each response.
  std::vector<ResponseValues> measured = {};
  bool is_part = false;  // Of a model with several responses.

  Request request = {};
  double weight_scale = 1;  // Of survey weights, to a mean of 1.
  std::size_t most_components = 0;
  std::shared_ptr<Problem> problem = {};  // The set-up is done once this is there.
  Matrix directions = {};                 // The spectral ones, which a set-up finds for ±β alone.

  std::size_t last_k() const { return options.k_max.value_or(options.k); }
  bool wants_directions() const;
  void allow_redundant_terms();
};

class SetUp {
 public:
  // The draft must outlive this. So must `classes`, which the part of a response follows.
  explicit SetUp(Draft& draft, const Draft* classes = nullptr);

  // The sums of the draft's request. Throws WithheldError if the sites have kept any that it needs.
  void accept(std::span<const double> sums);

 private:
  void take_totals(std::span<const double> sums);
  void take_totals_of_response(std::span<const double> sums);
  void settle_weights(FractionalWeights fractional);
  bool asks_levels() const;
  void take_moments(std::span<const double> sums);
  bool finds_rating(std::span<const double> sums, double spread);

  Draft& draft_;
  const Draft* classes_;
  bool has_totals_ = false;
};

}  // namespace wmlr
