// What a model says of the chosen fit: its components, diagnostics and warnings.
#pragma once

#include <optional>
#include <span>

#include "estimate/inference/information.hpp"
#include "estimate/search/solver.hpp"

namespace wmlr {

// All that the last round has found. Its classes are in the order of θ.
struct LastRound {
  const Evaluation& at;
  const std::optional<ThetaCovariance>& covariance;
  std::span<const double> diagnostics;  // The reply to kDiagnostics.
  bool has_grams;                       // Whether `at` is from kStatistics.
};

// The model must have the names of its terms, and its criteria.
void describe_fit(const Problem& problem, const Solution& solution, const LastRound& found,
                  Model& model);

// The same solution, with its classes in this order.
Solution reordered(Solution solution, const std::vector<Index>& order);

}  // namespace wmlr
