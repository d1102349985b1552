// The options that a fit may add by itself when it chooses a shape. They use no further column, and
// no term that the formula lacks, so a site can allow them all at once.
#pragma once

#include <string>
#include <vector>

#include "model/families/measurement.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

// Those of shares and of percentages. Whole percentages can be 0 or 100, so theirs is a step wider.
inline constexpr Interval kScaleOfPercentages{0, 100};
inline constexpr Interval kScaleOfWholePercentages{-0.5, 100.5};
inline bool is_usual(Interval scale) {
  return scale == kScaleOfShares || scale == kScaleOfPercentages ||
         scale == kScaleOfWholePercentages;
}

// Takes such options out of `shape`, where `written` has left them open. The result equals
// `written` just if the one is a shape of the other. Throws InputError if either has a bad formula.
Specification without_shape(Specification shape, const Specification& written,
                            const std::vector<std::string>& dot_columns);

}  // namespace wmlr
