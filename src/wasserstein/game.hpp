// The model at the least 2-Wasserstein distance from the data. See docs/wasserstein.md.
//
// The critic is the optimal potential from a richer mixture, the witness, to the model. The model
// moves along that potential's map, from several starts. Then they take turns: the witness climbs
// the dual while it gains more than chance, and the model follows it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "search/solver.hpp"
#include "wasserstein/descent.hpp"
#include "wasserstein/witness.hpp"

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
  enum class Stage : std::uint8_t { kWitness, kStarts, kModel, kCritic, kVerdict, kDone };

  double fraction() const;
  bool going(const Descent& descent) const;
  void begin_starts();
  void begin(Stage stage, const Parameters& start);
  void after_starts();
  void after_model();
  void after_critic();
  void judge(std::span<const double>& sums);

  std::unique_ptr<Problem> unconstrained_;
  Player model_;
  Player witness_;
  WitnessSearch search_;

  Stage stage_ = Stage::kWitness;
  std::vector<Descent> descents_;  // Of the player whose turn it is.
  std::vector<Query> asked_;

  // The likelihood's maximum, and then the answer to each witness.
  std::vector<Solution> models_;
  std::vector<Parameters> witnesses_;
  Solution result_;
  DualDistance distance_;
};

}  // namespace wmlr::wasserstein
