// Every constant of the search, with its reason. Gains and gaps are in log-likelihood, for rows of
// weight 1.
#pragma once

#include <cstddef>

namespace wmlr::tuning {

// When a climb stops.
inline constexpr std::size_t kDefaultIterations = 1000;
inline constexpr double kSettledChange = 1e-3;  // Close enough to an optimum to rank it,
inline constexpr double kSettledGain = 1e-3;    // if the last round gained no more than this.
inline constexpr std::size_t kFlatRounds = 30;  // A ridge is this many rounds
inline constexpr double kFlatGain = 1e-9;       // that gain less than this each.

// When two climbs are one.
inline constexpr double kTwinDistance = 0.03;    // In σ for a line, and as a share for a weight.
inline constexpr double kTwinGap = 0.1;          // Only climbs this close are compared at all,
inline constexpr double kTwinGapPerRow = 1e-3;   // with this much more for each row.
inline constexpr double kSameLikelihood = 1e-6;  // Closer than this, the earlier keeps its place.
inline constexpr double kSameOptimum = 0.01;     // No user would tell these apart.
inline constexpr double kRivalGap = 10;          // Beyond this, an optimum is of no interest.
inline constexpr double kTiedGap = 0.5;          // The score cannot choose, so the likelihood does.
inline constexpr double kNoRows = 1e-3;  // A class with less is empty, and no twin of any other.
inline constexpr std::size_t kMostRivals = 5;

// From the best optimum of the score to the plain maximum.
inline constexpr double kCollapse = 10;     // The penalty never widens a real class's σ so far.
inline constexpr double kAtResolution = 2;  // Within this factor of its floor, a σ rests on it.
inline constexpr double kNoiselessSigma = 0.4;  // Of one line's: all classes may then be exact.
inline constexpr std::size_t kBriefFinish = 6;  // Rounds for a k that is outclassed.
inline constexpr double kParkedRows = 3e-5;     // Under kNoRows, but enough for a climb to go on.

// When a climb is dropped. It gets as many rounds as the slowest winner so far has needed.
inline constexpr std::size_t kLeastPatience = 20;
inline constexpr double kCloseRival = 3;             // Within this gap it may yet win,
inline constexpr std::size_t kCloseRivalFactor = 3;  // so it gets this many times the rounds.
inline constexpr std::size_t kPaceRounds = 3;        // Its pace is the mean gain of so many rounds,
inline constexpr std::size_t kLeastAge = 8;          // says little before this age,
inline constexpr double kHopedSpeedUp = 4;           // and may grow so much as it leaves a plateau.
inline constexpr std::size_t kHalvingRounds = 25;    // While no optimum is known, the race halves,
inline constexpr std::size_t kFewestSurvivors = 3;   // down to this.

// A brief search, for a surplus component that would creep upward for thousands of rounds.
inline constexpr std::size_t kBriefHalvingRounds = 8;
inline constexpr std::size_t kBriefRounds = 50;
inline constexpr std::size_t kCreepRounds = 8;   // A climb creeps if so many rounds
inline constexpr double kCreepGain = 0.1;        // gain less than this each.
inline constexpr std::size_t kSmallRows = 1000;  // Up to here a full search of every k is quick.
inline constexpr double kOutclassed = 10;        // In the score, above a smaller k.
inline constexpr double kWithinReach =
    0.5;  // Of a component's price. Further above, it gets no moves.

// In the score. A climb that was this close to the best when a site refused it might have won.
inline constexpr double kRefusedRival = 10;

// Which rule `auto` gives a climb. EM ends in the fewest rounds, but its Gram matrices are dear.
inline constexpr std::size_t kWmlrTurn = 3;  // It shares no factor with the kinds of start.
inline constexpr std::size_t kHandoverToEm = 10;
inline constexpr std::size_t kLateHandoverToEm = 30;
inline constexpr std::size_t kDearTerms = 64;  // Beyond this, gradients do as well.

// Waves. Costs are rough nanoseconds of one round.
inline constexpr double kFreeRoundCost = 2e6;  // A wave may grow until a round takes this long,
inline constexpr double kLargestWave = 96;
inline constexpr double kGroupedBudget = 4;    // Times as long with groups, which make many optima.
inline constexpr double kDearRoundCost = 3e7;  // and shrinks past this,
inline constexpr double kSmallestWave = 4;     // but still holds each main kind of start.
inline constexpr double kAgreeingShare = 0.25;    // Of the climbs, to trust the best optimum.
inline constexpr std::size_t kMostIdleWaves = 3;  // Without that trust.
inline constexpr std::size_t kMostWaves = 10;     // Beyond one for each component.
inline constexpr std::size_t kMostBriefWaves = 2;
inline constexpr std::size_t kRoundsPerPeel = 15;  // Enough to draw a new component onto a class.
inline constexpr double kFlatLevels = 24;  // A narrow, flat class draws only starts near its level.
inline constexpr double kRemoteStartRows = 50;  // Near a new line at a site, lest a sum show a few.
inline constexpr std::size_t kGrowths = 3;      // Starts from the fit with one component fewer.

// Subsamples.
inline constexpr double kLeastSampleRows = 3000;  // A round on fewer saves no time.
inline constexpr double kSampleRowsPerCoefficient = 40;
inline constexpr double kSampleGroupsPerClass = 100;
inline constexpr double kLeastRemoteSample = 100;  // Units at a site, lest a sum show a few.
inline constexpr double kSampleGrowth = 8;
inline constexpr double kLargestSample = 1.0 / 8;  // Its copy must be small beside the data.
inline constexpr std::size_t kMostPromoted = 3;    // Optima that go on to the next sample.
inline constexpr double kMisleadingErrors = 8;     // A mean log density differs less by chance.
inline constexpr double kClearClassRows = 100;     // A sample shows a class clearly with so many,
inline constexpr double kClearRowsPerCoefficient = 8;  // so many more for each coefficient,
inline constexpr double kClearClassGroups = 20;        // and so many groups.

}  // namespace wmlr::tuning
