// Warnings that only the sites' descriptions together can show.
#pragma once

#include <string>
#include <vector>

#include "design/terms.hpp"

namespace wmlr {

// Levels that may be misspelt or may mean missing, and a file that may have been given twice.
// They quote nothing but levels, which the model's terms show too.
std::vector<std::string> pooled_warnings(const Specification& specification,
                                         const std::vector<Description>& sites);

}  // namespace wmlr
