// Who is asked in each round. A lap deals the agents out at random into turns, one for each round,
// so each is asked exactly once in a lap. A step of the solver pools the turns of a part of a lap.
// Without sampling, a lap is one turn of everybody.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/random.hpp"

namespace wmlr::privacy {

class Rota {
 public:
  Rota(std::size_t agents, double share, std::uint64_t seed);

  std::size_t agents() const { return order_.size(); }
  std::size_t turns() const { return (agents() + each_ - 1) / each_; }  // The last may be short.
  std::size_t full_turns() const { return agents() / each_; }

  // The step takes one of so many parts of a lap, which are at most its full turns. It begins a new
  // lap if `afresh` or if the last is over, and says whether it did.
  bool begin_step(std::size_t parts, bool afresh);

  std::span<const std::size_t> asked() const;  // In this round, in rising order.
  void hear(std::size_t agent) { heard_[agent] = true; }
  bool end_round() { return ++turn_ == end_of_step_; }  // Whether that ends the step.

  // Of the agents that this lap has asked: how many were not heard, and the share for whom it was
  // otherwise in the lap before.
  std::size_t missed() const;
  double turnover() const;

 private:
  std::span<const std::size_t> asked_so_far() const;

  std::vector<std::size_t> order_;
  std::size_t each_;  // The agents in a turn.
  Random random_;
  std::size_t step_ = 0;  // These three are within the lap.
  std::size_t turn_ = 0;
  std::size_t end_of_step_ = 0;
  std::vector<bool> heard_;
  std::vector<bool> heard_before_;
};

// How many steps the stages take.
struct Pace {
  std::size_t steps_in_lap = 1;
  double multiple = 1;  // Of the usual steps.

  int steps(int usual) const;

  // A stage begins a lap, so this is the most of its steps in which any one person takes part.
  int laps(int steps) const;
};

}  // namespace wmlr::privacy
