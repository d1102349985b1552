// A state machine that fits one number of components, one round at a time.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/passes/query.hpp"
#include "estimate/optimize/problem.hpp"
#include "wmlr/error.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

inline constexpr const char* kRefusedBySite =
    "the sites withheld sums that the fit of their pooled rows may need";

// Its message begins with those words.
class WithheldError : public FitError {
 public:
  using FitError::FitError;
};

struct Solution {
  Parameters theta;
  RowVector mass;               // Each class's sum of weights.
  std::vector<Index> held;      // The classes whose σ would have collapsed, and was held.
  std::optional<double> score;  // See estimate/optimize/penalty.hpp.
  bool converged = false;
  Message termination;
  std::vector<Iteration> history;
  SearchSummary search;  // Without the rivals' log-likelihoods.
  std::vector<Parameters> rivals;
  std::vector<Message> warnings;
  RowVector unit_mass = {};  // Each class's rows or groups, if the solver knows them.
  bool gave_up = false;      // No maximum of the plain likelihood could be reached.
  std::vector<std::vector<Index>> held_in_response = {};  // `held` lists those of any response.
  bool passed_over = false;  // It may not be chosen, whatever its score.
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

  // The best so far on all the rows.
  virtual std::optional<double> score() const { return std::nullopt; }

  // Whether sites refused so many starts their sums that the best of the others says little.
  virtual bool refused() const { return false; }

  // The best score on all the rows that a climb had reached when a site refused it.
  virtual double refused_score() const { return HUGE_VAL; }

  // The best score of any smaller k. A fit that is far above it deserves little more work.
  virtual void set_score_to_beat(double /*score*/) {}

  // The same for a smaller k of another shape. That says less about what more work could find here.
  virtual void set_rival_score(double /*score*/) {}

  // Offers the best fit so far with one component fewer. The solver may take up work again from it.
  virtual void grow_from(const Solution& /*smaller*/) {}

  // The best so far. Once done, it is empty only if every start failed.
  virtual std::optional<Solution> solution() const = 0;
};

}  // namespace wmlr
