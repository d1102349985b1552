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

class Game final : public Solver {
 public:
  // `unconstrained` is the witness's problem. The model's must outlive the game.
  Game(const Problem& problem, std::unique_ptr<Problem> unconstrained, std::size_t largest_witness,
       MakeSearch make_search);

  bool done() const override { return stage_ == Stage::kDone; }
  void add_queries(std::vector<Query>& queries) override;

  // Throws FitError if there is no witness, or a site refuses the sums.
  void accept(std::span<const double>& sums) override;
  void report(Progress& progress) const override;
  std::optional<Solution> solution() const override;

  // Once done.
  const DualDistance& distance() const { return distance_; }

 private:
  enum class Stage : std::uint8_t { kWitness, kStarts, kModel, kCritic, kVerdict, kAnswer, kDone };

  double fraction() const;
  bool going(const Descent& descent) const;
  bool at_minimum(const Descent& descent) const;
  Reading read_highest(std::span<const double>& sums) const;
  void begin_starts();
  void begin(Stage stage, const Parameters& start);
  void after_starts();
  void after_model();
  void after_critic();
  void judge(std::span<const double>& sums);
  void finish();

  std::unique_ptr<Problem> unconstrained_;
  Player model_;
  Player witness_;
  WitnessSearch search_;

  Stage stage_ = Stage::kWitness;
  std::vector<Descent> descents_;  // The model's, or a critic's for each new model, from the last.
  std::vector<Query> asked_;

  // The likelihood's maximum, the nearest to the first witness, and then each answer.
  std::vector<Solution> models_;
  std::vector<Reading> duals_;  // The highest of each, at the last verdict.
  std::size_t nearest_ = 0;
  std::vector<Parameters> witnesses_;
  Solution result_;
  DualDistance distance_;
};

}  // namespace wmlr::wasserstein
