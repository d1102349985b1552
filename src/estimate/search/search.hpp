// The search for the best optimum with k components.
//
// It runs in waves. The first is of mixed starts. Each later one is of moves from the best optimum
// so far and, while few starts agree on that, of new starts and a peeling. Large data is searched
// on a subsample, which grows until it shows every class clearly, and the winners finish on all
// rows. The first moves do not wait for the slowest starts.
//
// A surplus component can creep up the likelihood for thousands of rounds, through optima that
// differ by chance. So on large data, and for a k that is outclassed, the search is brief. A k that
// is further behind still, and so out of reach, gets no waves of moves.
#pragma once

#include <cstddef>
#include <optional>

#include "base/random.hpp"
#include "estimate/search/finish.hpp"
#include "estimate/search/race.hpp"
#include "estimate/search/solver.hpp"

namespace wmlr {

// The share of the rows on which a search begins.
double first_fraction(const Problem& problem, std::size_t k);

class Search final : public Solver {
 public:
  // `directions` are the spectral ones, if any. The problem must outlive the search.
  Search(const Problem& problem, std::size_t k, Matrix directions);

  bool done() const override { return !race_.racing() && !finishing() && !twins_; }
  void add_queries(std::vector<Query>& queries) override;
  void accept(std::span<const double>& sums) override;
  void report(Progress& progress) const override;
  std::optional<double> score() const override;
  bool refused() const override;
  double refused_score() const override;
  void set_score_to_beat(double score) override { score_to_beat_ = score; }
  void grow_from(const Solution& smaller) override;
  std::optional<Solution> solution() const override;

 private:
  bool explores() const;
  bool outclassed() const;
  double reach() const;
  bool brief() const;
  bool finishing() const;
  void after_race();
  void keep_up_with(const Solution& smaller);
  std::size_t wave_size() const;
  const UpdateRule& rule_for(std::size_t number) const;
  void enter_starts(std::size_t count);
  void enter_moves(std::size_t count);
  void enter_flat_moves();
  void begin_level();
  void move_early();
  bool improves_record();
  bool begin_another_wave();
  void move_to(double fraction);
  bool shows_every_class() const;
  bool sample_misled() const;

  const Problem& problem_;
  std::size_t k_;
  Matrix directions_;
  Random random_;
  Race race_;
  std::optional<Finish> finish_;  // Of the best optimum on all the rows, beside whatever else runs.

  // The smaller fit with a class split in two. It takes over the finish once it has had a round.
  std::optional<Climb> twins_;

  double grown_from_ = HUGE_VAL;   // A score.
  double kept_up_to_ = -HUGE_VAL;  // A log-likelihood.
  double score_to_beat_ = HUGE_VAL;
  bool follows_surplus_ = false;  // The k before this one is out of reach.
  bool moved_early_ = false;
  bool promoted_ = false;
  bool inherits_ = false;  // Rounds are dear, so a smaller sample's optima stand in for starts.
  double sample_fraction_ = 1;
  double sample_fit_ = 0;  // The winner's objective per row on that sample.

  std::size_t waves_ = 0;  // On this sample.
  std::size_t idle_waves_ = 0;
  std::size_t entered_here_ = 0;
  std::optional<double> record_;

  std::size_t starts_ = 0;
  std::size_t peels_ = 0;
  std::size_t earlier_failures_ = 0;
};

}  // namespace wmlr
