// From the text of a hypothesis to linear forms that it says are 0.
#pragma once

#include <string_view>
#include <vector>

#include "analyse/questions/covariances.hpp"

namespace wmlr {

// Throws InputError, which quotes the place where it stopped.
std::vector<LinearForm> parse_hypothesis(std::string_view text, const Model& model);

}  // namespace wmlr
