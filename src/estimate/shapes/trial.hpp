// A brief climb of one shape at one k. It finds a score that is good enough to rank the shape, and
// does not go on to the plain maximum, since the shape that is chosen gets a full search anyway.
#pragma once

#include <cstddef>
#include <optional>

#include "estimate/search/race.hpp"
#include "estimate/search/solver.hpp"
#include "estimate/shapes/standings.hpp"

namespace wmlr::shapes {

// Where a trial starts, and the scores that decide how far it climbs.
struct TrialPlan {
  std::optional<Standing> known = {};    // Of the same k.
  std::optional<Standing> smaller = {};  // Of the same shape, with one class fewer.
  bool near = false;          // Whether the best classes are surely close to the known ones.
  double to_beat = HUGE_VAL;  // It stops once it is too slow to get below this score.
  double leader = HUGE_VAL;   // The further it is behind this one, the rougher it may be.
};

class Trial final : public Solver {
 public:
  // The problem must outlive the trial.
  Trial(const Problem& problem, std::size_t k, const TrialPlan& plan);

  bool done() const override { return race_.running().empty(); }
  void add_queries(std::vector<Query>& queries) override { race_.add_queries(queries); }
  void accept(std::span<const double>& sums) override;
  void report(Progress& progress) const override { progress.stage = "search"; }
  bool refused() const override { return race_.refusals().any && race_.optima().empty(); }
  double refused_score() const override;
  std::optional<Solution> solution() const override;

 private:
  Trial(const Problem& problem, std::size_t k, const TrialPlan& plan,
        const std::vector<Parameters>& starts);

  double objective_of(double score) const;

  const Problem& problem_;
  const std::size_t k_;
  const double to_beat_;
  const double leader_;
  const SearchRules rules_;
  Race race_;
};

}  // namespace wmlr::shapes
