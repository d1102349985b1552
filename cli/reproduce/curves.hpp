// Errors over several runs, as layers of a plot.
#pragma once

#include <vector>

#include "present/svg.hpp"

namespace wmlr::reproduce {

inline const report::Axis kErrorAxis{"Relative error", report::Spacing::kLog};

// A larger error is drawn at this height, so that a run that diverges does not set the scale.
inline constexpr double kHighestDrawnError = 3;

// The median of the runs as a line, over a band between their quartiles. errors[r][t] belongs at
// x[t], and a run that has ended keeps its last error.
void add_quartile_curve(const std::vector<double>& x,
                        const std::vector<std::vector<double>>& errors, report::Layer line,
                        report::Panel& panel);

}  // namespace wmlr::reproduce
