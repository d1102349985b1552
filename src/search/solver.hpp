// A state machine that fits one number of components, one round at a time.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "optimize/problem.hpp"
#include "passes/query.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

struct Solution {
  Parameters theta;
  double log_likelihood = 0;
  bool sound = true;
  bool converged = false;
  std::string termination;
  std::vector<Iteration> history;
  SearchSummary search;
  std::vector<std::string> warnings;
};

// Its course depends on the problem and the sums alone, so replaying the sums restores its state.
class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  virtual bool done() const = 0;
  virtual void add_queries(std::vector<Query>& queries) = 0;

  // Takes the sums of its last queries off the front.
  virtual void accept(std::span<const double>& sums) = 0;

  // Sets the stage, and the log-likelihood if it has a higher one.
  virtual void report(Progress& progress) const = 0;

  // Whether BIC now far prefers a smaller k, so that this fit deserves little more work.
  virtual void set_outclassed(bool /*outclassed*/) {}

  // Once done. It may take up work again, from this better fit with one component fewer.
  virtual void grow_from(const Solution& /*smaller*/) {}

  // Once done. Empty if every start failed.
  virtual std::optional<Solution> solution() const = 0;
};

}  // namespace wmlr
