// Whether predictions are of the formula's response, such as log(y), or of its column y.
#pragma once

#include "model/families/recorded.hpp"
#include "wmlr/message.hpp"

namespace wmlr {

// Throws InputError if the column is asked for, and the response cannot be turned back into it.
RecordedLaw law_to_report(const Model& model, bool original_scale);

// The response, or its column.
std::string name_to_report(const Model& model, bool original_scale);

// Why that law's mean is NaN, if it is.
std::optional<Message> lack_of_mean(const Model& model, bool original_scale);

}  // namespace wmlr
