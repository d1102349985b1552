// The climbs on one set of rows. They share rounds, and the race drops those that cannot win.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "engine/passes/query.hpp"
#include "estimate/optimize/climb.hpp"

namespace wmlr {

// The climbs that have come to one place. A move that returns there is no independent evidence.
struct Arrivals {
  std::size_t starts = 0;
  std::size_t moves = 0;

  Arrivals& operator+=(const Arrivals& other) {
    starts += other.starts;
    moves += other.moves;
    return *this;
  }
};

struct Candidate {
  Climb climb;
  Arrivals arrivals;

  bool beats(const Candidate& other) const;
};

struct Haste {
  // Halve the race often, and rank a climb where it stands once it is old or only creeps.
  bool brief = false;
  // Rank it there, too, once it cannot hope to reach this value of the objective.
  double bar = -HUGE_VAL;
};

class Race {
 public:
  Race(const Problem& problem, std::size_t k, Target target, Random random);

  // Parameters with fewer than k components gain the rest by peeling, one at a time.
  void enter(const Parameters& start, const UpdateRule& rule);
  void enter_labelled(const Parameters& start, const UpdateRule& rule);
  void enter_move(const Parameters& regressions, const UpdateRule& rule);
  void enter(Candidate candidate);

  void add_queries(std::vector<Query>& queries);

  // Takes its sums off the front.
  void accept(std::span<const double>& sums, Haste haste);

  bool racing() const { return !running_.empty() || !peeling_.empty(); }

  double fraction() const { return target_.fraction; }
  const std::vector<Candidate>& optima() const { return optima_; }  // The best first.
  const Candidate& winner() const;  // The likeliest of the optima that tie for the best.
  const std::vector<Candidate>& running() const { return running_; }
  std::size_t failures() const { return failures_; }
  bool refused() const { return refused_; }  // A site gave some climb no sums.
  std::size_t refused_starts() const { return refused_starts_; }
  double best_refused() const { return best_refused_; }  // The highest value that one had reached.

 private:
  std::vector<Climb*> climbs();
  void grow_peeled();
  void review();
  bool settled(const Climb& climb) const;
  void settle(Candidate candidate);
  void merge_twins();
  void drop_hopeless();
  bool hopeless(const Candidate& candidate) const;

  const Problem* problem_;
  std::size_t k_;
  Target target_;
  Random random_;
  std::vector<Climb> peeling_;
  std::vector<Candidate> running_;
  std::vector<Candidate> optima_;
  std::size_t failures_ = 0;
  std::size_t race_rounds_ = 0;
  std::size_t patience_ = 0;
  Haste haste_;
  bool refused_ = false;
  std::size_t refused_starts_ = 0;
  double best_refused_ = -HUGE_VAL;
};

// Whether EM's Gram matrices are so dear that most climbs should do without them.
bool prefers_light_rounds(const Problem& problem, std::size_t k);

enum class Ending : std::uint8_t { kNone, kConverged, kFlat, kOutOfRounds };

// Why a climb should stop, if it should, when its parameters may still change by `tolerance`.
Ending ending_of(const Problem& problem, const Climb& climb, double tolerance);

}  // namespace wmlr
