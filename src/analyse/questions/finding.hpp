// What a fit found, in a sentence or two, if it chose the shape that its classes share.
#pragma once

#include <string>
#include <vector>

#include "wmlr/questions.hpp"

namespace wmlr::report {

// Each is empty for a model that was fitted as it was written.
std::string finding_of(const Model& model);
ResultTable shapes_table(const Model& model, const OptionStyle& style);

// The options to add to the user's own, to fit the chosen model with no search for it.
std::vector<NamedOption> direct_options(const Model& model);  // It must have a shape.
std::string direct_call(const Model& model, const OptionStyle& style);

// Those of them that the user has given too, and must take out. It is empty if there are none.
std::string options_to_replace(const Model& model, const OptionStyle& style);

}  // namespace wmlr::report
