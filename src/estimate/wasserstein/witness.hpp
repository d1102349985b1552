// The likelihood's part: its maximum for the model, and the richer mixture where the critic starts.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "estimate/search/solver.hpp"

namespace wmlr::wasserstein {

using MakeSearch = std::function<std::unique_ptr<Solver>(const Problem&, std::size_t k)>;

// The witness has more components than the model: one, and then as many as improve the score.
class WitnessSearch {
 public:
  // `unconstrained` is the witness's problem, and `most` its largest k. The problems must outlive
  // it.
  WitnessSearch(const Problem& problem, const Problem& unconstrained, std::size_t most,
                MakeSearch make_search);

  bool done() const;
  void add_queries(std::vector<Query>& queries);
  void accept(std::span<const double>& sums);
  void report(Progress& progress) const;
  bool refused() const;

  // Once done. Each is empty if every start failed.
  std::optional<Solution> likelihood_fit() const { return searches_.front()->solution(); }
  std::optional<Solution> witness() const;

  // Once done: how far the score falls with the first further component. 0 if either fit failed.
  double gain_of_one_more() const;

  // Once done: whether the score would have taken a still larger witness.
  bool cut_short() const { return last_is_best(); }

 private:
  bool last_is_best() const;

  const Problem& unconstrained_;
  std::size_t k_;
  std::size_t most_;
  MakeSearch make_search_;
  std::vector<std::unique_ptr<Solver>> searches_;  // For k, k + 1, and so on.
};

}  // namespace wmlr::wasserstein
