// The search for the best optimum with k components. It goes through these phases:
//
//   starts    One wave of starts of every kind.
//   moves     Half a wave of moves from the best optimum, again and again while they gain.
//   restarts  While few starts agree on that optimum, a full wave of moves, and new starts.
//   all rows  If the others ran on a subsample, its best optima climb again on all the rows.
//
// A subsample that proves too small is replaced by a larger one, and the phases begin again. Beside
// them, the best optimum on all the rows always climbs on to the plain maximum: see finish.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/random.hpp"
#include "estimate/search/budget.hpp"
#include "estimate/search/finish.hpp"
#include "estimate/search/race.hpp"
#include "estimate/search/rules.hpp"
#include "estimate/search/solver.hpp"

namespace wmlr {

class Search final : public Solver {
 public:
  // `directions` are the spectral ones, if any. The problem must outlive the search.
  // A `known` fit is the first start.
  Search(const Problem& problem, std::size_t k, Matrix directions, const SearchRules& rules = {},
         std::optional<Parameters> known = {});

  bool done() const override { return starts_ > 0 && !racing() && !finishing() && !split_smaller_; }
  void add_queries(std::vector<Query>& queries) override;
  void accept(std::span<const double>& sums) override;
  void report(Progress& progress) const override;
  std::optional<double> score() const override;
  bool refused() const override;
  double refused_score() const override;
  void set_score_to_beat(double score) override { smaller_.best_score = score; }
  void set_rival_score(double score) override { smaller_.rival_score = score; }
  void grow_from(const Solution& smaller) override;
  std::optional<Solution> solution() const override;

 private:
  enum class Phase : std::uint8_t { kStarts, kMoves, kRestarts, kAllRows };

  // The waves on the present sample.
  struct Waves {
    std::size_t count = 0;
    std::size_t idle = 0;       // The waves of restarts since moves last gained.
    bool gained = false;        // Whether the latest wave did.
    double record = -HUGE_VAL;  // The best objective after the last one that gained.
  };

  // The last sample that was searched, and its best objective per unit of weight.
  struct Sample {
    double fraction = 1;
    double fit = 0;
  };

  // What is known of the fits with fewer components.
  struct Smaller {
    double best_score = HUGE_VAL;
    double rival_score = HUGE_VAL;
    double grown_score = HUGE_VAL;          // Of the last one from which moves were grown.
    double matched_likelihood = -HUGE_VAL;  // Of the last one that was split: see keep_up_with().
    bool surplus = false;                   // Whether k − 1 is itself out of reach.
  };

  void advance();
  void begin_starts();
  void begin_moves();
  void begin_restarts();
  void begin_all_rows();
  void begin_larger_sample();
  void follow_winner();

  void end_wave();
  bool leader_has_settled() const;
  bool starts_agree() const;
  bool wants_another_wave() const;
  bool sample_is_clear() const;
  bool sample_suffices() const;
  bool sample_misled() const;

  void enter_start(const Parameters& theta, bool labelled = false);
  void enter_starts(std::size_t count);
  void enter_moves(std::size_t count);
  void enter_move(const Parameters& regressions, std::size_t number);
  void keep_up_with(const Solution& smaller);

  Budget budget() const;
  bool explores() const;
  bool outclassed() const;
  double reach() const;
  double fraction() const { return race_.target().fraction; }
  bool racing() const { return !race_.running().empty(); }
  bool finishing() const;

  const Problem& problem_;
  const std::size_t k_;
  const Matrix directions_;
  const SearchRules rules_;
  const std::optional<Parameters> known_;

  Random start_random_;
  Random move_random_;
  Race race_;
  Phase phase_ = Phase::kStarts;
  std::size_t starts_ = 0;
  Waves waves_;
  Sample sample_;
  Smaller smaller_;
  std::optional<Finish> finish_;
  std::optional<Climb> split_smaller_;  // It takes over the finish once it has had a round.
};

}  // namespace wmlr
