// The ends of a scale that a fit chose are a guess, so a new row may lie beyond one.
#pragma once

#include <optional>

#include "wmlr/model.hpp"

namespace wmlr {

// The model with a limit just inside each such end, so that a response beyond the end counts as
// being at it. Nothing if it has no such end without a limit.
std::optional<Model> with_open_ends(const Model& model);

}  // namespace wmlr
