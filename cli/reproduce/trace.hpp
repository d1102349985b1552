// The course of one run, and the measures that the paper takes of it.
#pragma once

#include <cstddef>
#include <vector>

namespace wmlr::reproduce {

// Entry t of each list is after t rounds past the set-up. A run that diverged ends in an infinity.
struct Trace {
  std::size_t setup_rounds = 0;
  std::vector<double> errors;
  std::vector<double> bytes;           // From one site so far, set-up included.
  double negative_log_likelihood = 0;  // Per row, at the end.
  bool converged = false;
};

// A run that has ended keeps its last error.
double error_after(const std::vector<double>& errors, std::size_t rounds);

// ‖β − β*‖/‖β*‖, up to sign.
double pair_error(const std::vector<double>& beta, const std::vector<double>& truth);

// The rounds until the error stays within 5% of where it ends.
std::size_t settling_rounds(const std::vector<double>& errors);

// For a method with no stopping rule: the error ends under ½, and within 1% of where it was all
// through the last tenth of the rounds.
bool came_to_rest(const std::vector<double>& errors);

struct Quartiles {
  double lower = 0;
  double median = 0;
  double upper = 0;
};

// By linear interpolation between the sorted values, of which there is at least one.
Quartiles quartiles(std::vector<double> values);

template <typename Run, typename Measure>
Quartiles quartiles_over(const std::vector<Run>& runs, Measure measure) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Run& run : runs) {
    values.push_back(static_cast<double>(measure(run)));
  }
  return quartiles(values);
}

}  // namespace wmlr::reproduce
