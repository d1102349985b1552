// The solvers for a range of k, the smallest first. They share rounds, and each learns from the
// smaller ones what it has to beat and where it may start.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/sites/request.hpp"
#include "estimate/search/rules.hpp"
#include "estimate/search/solver.hpp"

namespace wmlr {

// What is known of the climbs for one k whose sums the sites withheld.
struct RefusedFit {
  std::size_t k;
  double score = HUGE_VAL;  // The best that one of them had reached.
  bool unknown = true;      // The other starts are too few to say what this k can reach.
};

class RangeOfK {
 public:
  // With `in_full`, no k is cut short because the score prefers another.
  RangeOfK(const Problem& problem, std::vector<std::unique_ptr<Solver>> solvers, bool in_full,
           const SearchRules& rules = {});

  void add(std::unique_ptr<Solver> solver);  // For the next k.

  // Adds no query once all are done.
  void add_queries(Request& request);
  void accept(std::span<const double> sums);

  // Cuts short a k whose score is far above that which another shape has with fewer classes. The
  // list begins at k = 0, and its last score holds for every further k.
  void set_rival_scores(std::vector<double> scores);

  // Lets each k that was cut short go on. False if none could have been.
  bool stop_competing();

  // Once done. The second throws WithheldError if such a fit might have been the answer.
  std::vector<RefusedFit> refused_fits() const;
  void require_no_refused_rival() const;

  bool is_done(std::size_t k) const {
    return k - first_k_ < solvers_.size() && solvers_[k - first_k_]->done();
  }
  bool takes_turns() const { return in_turn_; }
  const std::vector<std::unique_ptr<Solver>>& solvers() const { return solvers_; }

 private:
  void pass_on_scores();
  void grow(std::size_t index);

  std::vector<std::unique_ptr<Solver>> solvers_;
  std::size_t first_k_;
  bool in_full_;
  std::vector<Solver*> asked_;
  bool competes_;
  bool in_turn_;
  std::vector<double> rival_scores_{HUGE_VAL};
};

}  // namespace wmlr
