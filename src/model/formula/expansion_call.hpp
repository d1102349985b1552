// The arguments of poly(), scale(), ns() and bs(), by R's names and in R's order.
#pragma once

#include <string>

#include "model/formula/variable.hpp"

namespace wmlr {

bool is_expansion_call(const std::string& function);

// The next token is the opening bracket.
Variable parse_expansion(const std::string& function, Tokens& tokens);

}  // namespace wmlr
