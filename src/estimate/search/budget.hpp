// How much work the search for one k may do.
//
// A surplus component can creep up the likelihood for thousands of rounds, through optima that
// differ only by chance. So the budget is brief on large data, and for a k that is outclassed by a
// smaller one. Cost is always a formula and never a time, so that a fit is repeatable.
#pragma once

#include <cstddef>

#include "estimate/optimize/problem.hpp"
#include "estimate/search/rules.hpp"

namespace wmlr {

struct Budget {
  std::size_t wave;        // The candidates in a full wave.
  std::size_t flat_moves;  // The levels of the response at which to try a flat class.
  std::size_t halving;     // A wave is halved after so many rounds, after twice as many, and so on.
  std::size_t rounds;      // After so many, a candidate is ranked where it stands.
  std::size_t rival_rounds;  // For so many, it need not win, but only end close to the best.
  std::size_t idle_waves;    // So many waves of restarts without gain end the search.
  std::size_t waves;         // So many waves of any kind end it too.
  double least_gain;         // A wave that raises the objective by less is idle.
  double bar;                // Below this objective, no move could make this k the best.

  // A candidate's pace is its mean gain over a few rounds, and says little while it is young.
  std::size_t paced_from = 8;
  double least_pace = 0;  // A slower candidate is ranked where it stands.
};

// The budget on this share of the rows. `score_to_beat` is the best score of any smaller k.
Budget budget_for(const Problem& problem, std::size_t k, double fraction, bool brief,
                  double score_to_beat, const SearchRules& rules);

// Whether a round on this share of the rows is so quick that more candidates cost next to nothing.
bool rounds_are_cheap(const Problem& problem, std::size_t k, double fraction);

// What the score charges for the parameters of one more component. It is also about the most that
// a surplus component gains by chance.
double price_of_one_more(const Problem& problem, std::size_t k);

// A k whose score is above the first of these gets a brief budget, and above the second no moves.
double outclassed_above(double score_to_beat);
double out_of_reach_above(const Problem& problem, std::size_t k, double score_to_beat);

}  // namespace wmlr
