#pragma once

#include <string_view>

#include "wmlr/model.hpp"

namespace wmlr {

// Throws InputError, naming `origin` and the key, unless the model's parts fit together: the terms
// are those of its formulas, every list has its size, and every parameter is finite and in range.
void check_model(const Model& model, std::string_view origin);

}  // namespace wmlr
