// Settles, once, how a fit takes its response to have been measured.
//
// The density of a rating rewards a class that is only a heap of equal answers. So a fit that seeks
// classes takes a short scale as what the user could have declared: a value rounded to a step,
// between limits. A longer scale with a heap at an end is taken so only when the score chooses k.
// All else is fitted as it is written, and gives what lm or flexmix would.
#pragma once

#include "estimate/session/totals.hpp"
#include "wmlr/message.hpp"

namespace wmlr {

// Whether the fit needs levels_query(): it has classes to tell apart by a continuous response, and
// the user has not said whether that is rounded.
bool needs_levels(const Specification& specification, const FitOptions& options);

// A fit from a saved model goes on with that model's measurement, unless the user gives one.
void inherit_measurement(const FitOptions& options, Specification& specification);

// Sets the step of the totals and, for a rating, the measurement of the specification. Returns the
// options that would have said the same. Throws InputError if sites keep back levels that it needs.
std::vector<NamedOption> settle_measurement(const ResponseLevels& levels, const FitOptions& options,
                                            double spread, Totals& totals,
                                            Specification& specification);

}  // namespace wmlr
