// The constants that several files of the search share. Each of the others is in the file that uses
// it. Gains and gaps are in log-likelihood, for rows of weight 1.
#pragma once

#include <cstddef>

namespace wmlr::tuning {

inline constexpr std::size_t kDefaultIterations = 1000;

// A climb whose last round gained less than this has nearly ended.
inline constexpr double kSettledGain = 1e-3;

// No user would tell two optima apart that are this close.
inline constexpr double kSameOptimum = 0.01;

// An optimum that is this far behind the best is of no interest.
inline constexpr double kRivalGap = 10;

// A climb whose score was this close to the best when a site refused it might have won.
inline constexpr double kRefusedRival = 10;

// Up to so many rows, a full search of every k is quick.
inline constexpr std::size_t kSmallRows = 1000;

// A subsample holds at least so many units of another organisation's site, lest a sum show a few.
inline constexpr double kLeastRemoteSample = 100;

// A subsample is a copy of its rows, which must be small beside the data.
inline constexpr double kLargestSample = 1.0 / 8;

// From the best optimum of the score to the plain maximum.
inline constexpr double kCollapse = 10;     // The penalty never widens a real class's σ so far.
inline constexpr double kAtResolution = 2;  // Within this factor of its floor, a σ rests on it.
inline constexpr double kNoiselessSigma = 0.4;  // Of one line's: all classes may then be exact.
inline constexpr double kParkedRows = 3e-5;     // It counts as empty, but its climb can go on.

}  // namespace wmlr::tuning
