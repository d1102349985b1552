// Giving the classes of a fit other numbers. wmlr/questions.hpp declares the public form.
#pragma once

#include <cstddef>
#include <vector>

#include "wmlr/model.hpp"

namespace wmlr {

// Component order[j] becomes component j, and the log odds are against the new first. Only the
// estimates follow.
void relabel(const std::vector<std::size_t>& order, Model& model);

}  // namespace wmlr
