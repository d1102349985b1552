// The candidates for one k on one set of rows. They share each round, and the race shares out the
// budget among them by successive halving (Jamieson and Talwalkar 2016). Whenever the candidates of
// a wave have doubled their rounds, the worse half of them is dropped, so each doubling costs about
// the same. Before that, a candidate leaves if it settles at an optimum, meets another candidate,
// or is too slow to win.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/passes/query.hpp"
#include "estimate/optimize/climb.hpp"
#include "estimate/search/budget.hpp"
#include "estimate/search/rules.hpp"

namespace wmlr {

struct Candidate {
  Climb climb;

  // How many starts have come to this place. A move counts for none, because it began nearby.
  std::size_t starts = 0;
};

// The candidates that failed because a site withheld their sums.
struct Refusals {
  bool any = false;
  std::size_t starts = 0;
  double best = -HUGE_VAL;  // The highest objective that one of them had reached.
};

class Race {
 public:
  // The problem and the rules must outlive the race.
  Race(const Problem& problem, std::size_t k, Target target, const SearchRules& rules);

  void enter(Candidate candidate) { running_.push_back(std::move(candidate)); }

  // Goes on to a larger share of the rows, where up to so many of the best optima climb again.
  void move_to(double fraction, std::size_t optima);

  void add_queries(std::vector<Query>& queries) const;

  // Takes its sums off the front.
  void accept(std::span<const double>& sums, const Budget& budget);

  const Target& target() const { return target_; }
  const std::vector<Candidate>& running() const { return running_; }
  const std::vector<Candidate>& optima() const { return optima_; }  // The best is the first.
  const Candidate& winner() const;  // The likeliest of the optima that tie for the best.
  std::size_t failed_starts() const { return failed_starts_; }
  const Refusals& refusals() const { return refusals_; }

  // The objective of the best optimum, and of the best running candidate. Either may be −∞.
  double best_settled() const;
  double best_running() const;

 private:
  void climb_one_round(std::span<const double>& sums);
  void remove_failed();
  void rank_settled(const Budget& budget);
  void merge_twins();
  void stop_slow(const Budget& budget);
  void halve(const Budget& budget);
  void hand_over_to_em();

  void rank(Candidate candidate);

  const Problem* problem_;
  const SearchRules* rules_;
  std::size_t k_;
  Target target_;
  std::vector<Candidate> running_;
  std::vector<Candidate> optima_;
  std::size_t failed_starts_ = 0;
  Refusals refusals_;
};

// The solver for the candidate with this number in its wave.
const UpdateRule& start_solver(const Problem& problem, std::size_t k, std::size_t number);
const UpdateRule& move_solver(const Problem& problem, std::size_t k, std::size_t number);

// Gives a climb its sums, and takes them off the front.
void accept_front(Climb& climb, std::span<const double>& sums);

enum class Ending : std::uint8_t { kNone, kConverged, kFlat, kOutOfRounds };

// Why a climb should stop, if it should, when its parameters may still change by `tolerance`.
Ending ending_of(const Problem& problem, const Climb& climb, double tolerance);

}  // namespace wmlr
