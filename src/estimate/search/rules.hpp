// The rules of the search, each with a switch. They are no options of a fit. The benchmark in
// bench/search.cpp turns each off in turn, and a rule stays only while the search needs it.
#pragma once

namespace wmlr {

struct SearchRules {
  // The kinds of start. Plain random lines take the turn of a kind that is off.
  bool spectral_starts = true;
  bool parallel_starts = true;
  bool narrow_starts = true;
  bool close_starts = true;

  // The kinds of move. A split into halves takes the turn of a kind that is off.
  bool moves = true;
  bool cores = true;
  bool offshoots = true;
  bool flat_moves = true;

  // The waves.
  bool wide_waves = true;   // Where rounds are cheap, a wave has more candidates.
  bool early_moves = true;  // The first moves do not wait for the slowest starts.
  bool restarts = true;

  // The race.
  bool halving = true;
  bool pacing = true;        // A candidate stops once it is too slow to win.
  bool close_rivals = true;  // It goes on for a while if it may end close to the best.
  bool merging = true;       // Candidates that meet become one.

  // Large data.
  bool subsamples = true;
  bool brief_on_large_data = true;
  bool runners_up = true;        // They go on to the next sample, beside the best optimum.
  bool inherited_starts = true;  // If rounds are dear, a larger sample gets no starts of its own.
  bool sample_check = true;      // A sample's winner must fit all the rows about as well.

  // A range of k.
  bool competition = true;           // A k that scores far worse than a smaller one gets less work.
  bool small_ranges_in_full = true;  // But not on small data, where a full search is quick.
  bool growth = true;                // A k also starts from the fit with one component fewer.
  bool turns = true;                 // On large data, a k waits for the smaller ones.
  bool second_surplus = true;        // The k after one that is out of reach gets less work still.
};

}  // namespace wmlr
