// The levels of an ordinal response, from what the user gave or the sites saw.
#pragma once

#include <string>
#include <vector>

#include "wmlr/data.hpp"

namespace wmlr {

// Throws InputError unless the family is ordinal, and can have these levels.
void check_ordered_levels(const Specification& specification);

// The levels that the sites saw, from the lowest up. If `declared`, their files gave this order.
// Throws InputError if they are too few or too many, or are text in no known order.
std::vector<std::string> ordered_levels(const std::string& response, std::vector<std::string> seen,
                                        bool declared);

// An ordinal response that was given no levels has those that the sites agreed on.
Specification with_agreed_levels(Specification specification, const Schema& schema);

}  // namespace wmlr
