// The model at the least 2-Wasserstein distance from the data. See docs/wasserstein.md.
//
// The critic is the optimal potential from a richer mixture, the witness, to the model. The model
// moves along that potential's map, from several starts. Then they take turns on the dual, while
// either gains more than chance: the witness climbs it, and the model descends the highest.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "estimate/search/solver.hpp"
#include "estimate/wasserstein/descent.hpp"
#include "estimate/wasserstein/witness.hpp"

namespace wmlr::wasserstein {

class Game {
 public:
  // A check only measures its model, so there the critic climbs and the model stays.
  enum class Goal : std::uint8_t { kNearestModel, kDistanceOfStart };

  // The problem must outlive the game.
  Game(const Problem& problem, Solution start, Witness witness, Goal goal);

  bool done() const { return stage_ == Stage::kDone; }

  // The rounds are about the witness's design.
  const std::shared_ptr<const AgreedTerms>& terms() const { return first_witness_.terms; }
  const Request& request() const { return request_; }

  // Throws FitError if a site refuses the sums.
  void accept(std::span<const double> sums);

  // Once done.
  const Solution& solution() const { return result_; }
  const DualDistance& distance() const { return distance_; }
  double std_error() const { return std_error_; }  // Of the distance's square.

 private:
  enum class Stage : std::uint8_t { kStarts, kModel, kCritic, kVerdict, kAnswer, kDone };

  double fraction() const;
  bool going(const Descent& descent) const;
  bool at_minimum(const Descent& descent) const;
  Reading read_highest(std::span<const double>& sums) const;
  void ask();
  void take_readings(std::span<const double> sums);
  void begin_starts();
  void begin_critic();
  void begin(Stage stage, const Parameters& start);
  void after_starts();
  void after_model();
  void after_critic();
  void judge(std::span<const double> sums);
  void finish();

  Witness first_witness_;
  Goal goal_;
  Player model_;
  Player witness_;

  Stage stage_ = Stage::kStarts;
  std::vector<Descent> descents_;  // The model's, or a critic's for each new model, from the last.
  Request request_;

  // The likelihood's maximum, the nearest to the first witness, and then each answer.
  std::vector<Solution> models_;
  std::vector<Reading> duals_;     // The highest of each, at the last verdict.
  std::vector<double> by_chance_;  // What each dual owes to the witness's fit to the same rows.
  std::size_t nearest_ = 0;
  std::vector<Parameters> witnesses_;
  Solution result_;
  DualDistance distance_;
  double std_error_ = 0;
};

}  // namespace wmlr::wasserstein
