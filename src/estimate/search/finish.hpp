// From the best optimum of the bounded score to the plain maximum beside it, which is what a fit
// reports. There may be none, because the plain likelihood can collapse a class onto a few rows or
// onto tied ones. Such a class keeps the σ that the score gave it, and the others go on. A
// surplus class may empty instead, which leaves the others at their maximum without it.
#pragma once

#include <span>

#include "estimate/search/race.hpp"
#include "estimate/search/solver.hpp"

namespace wmlr {

class Finish {
 public:
  // The winner must have had a round, so that there is a solution to give at any time.
  Finish(const Problem& problem, const Climb& winner);

  Parameters origin() const { return winner_.theta(); }
  const Climb& climb() const { return climb_; }
  std::size_t rounds() const { return rounds_; }
  Ending ending() const;

  // Takes the sums of climb().query() off the front.
  void accept(std::span<const double>& sums);

  bool refused() const { return refused_; }  // A site withheld its sums.

  // The search's objective at the plain maximum, or −∞ if it does not apply there. The search may
  // rank a climb before its end, so this can be higher than the winner's.
  double penalised_value() const;

  // Fills all but what concerns the search.
  Solution solution() const;

 private:
  bool pin_collapsed_formulas();
  void park_emptiest();

  const Problem* problem_;
  Parameters start_;
  Climb winner_;
  Climb climb_;
  Matrix collapsed_;  // The log σ under which a class has collapsed. A row for each response.
  Matrix floors_;
  Parameters pinned_;  // As in Target.
  std::size_t rounds_ = 0;
  bool gave_up_ = false;
  bool refused_ = false;
  bool emptied_ = false;
};

}  // namespace wmlr
