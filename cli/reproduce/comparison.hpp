// Every method on one setting: a sweep of the steps on one data set, then runs on fresh ones.
#pragma once

#include <cstddef>
#include <vector>

#include "cli/reproduce/setting.hpp"
#include "cli/reproduce/trace.hpp"

namespace wmlr::reproduce {

// Ten steps evenly spaced in the logarithm: λ from 0.1 to 2, or α from 1e-4 to 10.
struct Sweep {
  std::vector<Entry> entries;
  std::vector<Trace> traces;
};

// Of the converged runs within 5% of their lowest error, the one that settles first. If none
// converged, the one with the lowest error.
std::size_t best_of(const std::vector<Trace>& traces);

struct Standing {
  Entry entry;
  bool swept = false;              // Its step is the sweep's choice.
  std::vector<Trace> traces = {};  // One per data set.
};

struct Comparison {
  Setting setting;
  Setting swept;  // That of the sweeps.
  std::vector<Sweep> sweeps;
  std::vector<Standing> standings;
};

// F-EM takes part where there are several sites.
Comparison compare(const Setting& setting, const Effort& effort);

}  // namespace wmlr::reproduce
