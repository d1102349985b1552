// The dual's bound on the data's distance from a model, with the critic of the Wasserstein
// objective: the optimal potential from a richer mixture. Unlike slices, it sees along all terms.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "estimate/wasserstein/player.hpp"
#include "estimate/wasserstein/witness.hpp"

namespace wmlr {

class WitnessBound {
 public:
  // In the units of y, squared.
  struct Estimate {
    double squared;
    double margin;  // Two standard errors.
  };

  // Whether the passes of transport cover this law, and the rows can bear a richer mixture.
  static bool suits(const Problem& problem);

  // The problem has no restrictions.
  WitnessBound(const Problem& problem, const Model& model);

  bool done() const { return done_; }
  void add_queries(std::vector<Query>& queries);
  void accept(std::span<const double> sums);

  // Once done. Empty if no richer mixture could be fitted.
  const std::optional<Estimate>& estimate() const { return estimate_; }

  double gain_of_one_more() const { return search_.gain_of_one_more(); }

 private:
  Query dual_query(double fraction, TransportDetail detail) const;

  Problem richer_;
  Problem refit_;  // With the model's k, and the model as its first start.
  wasserstein::Player player_;
  wasserstein::WitnessSearch search_;
  Parameters model_;
  Parameters witness_;
  std::vector<Query> duals_;  // Its value on all rows, and its matrices on a sample.
  std::optional<Estimate> estimate_;
  bool done_ = false;
};

}  // namespace wmlr
