// What the sites' descriptions show only together. agree() is in model/terms.hpp.
#pragma once

#include "model/terms.hpp"

namespace wmlr {

// For data under a schema that is already settled. Throws InputError if a site has no rows, or a
// group is at two sites.
void require_sound_sites(const Specification& specification, const std::vector<Description>& sites);

// Levels that may be misspelt or may mean missing, and a file that may have been given twice.
// They quote nothing but levels, which the model's terms show too.
std::vector<Message> pooled_warnings(const Specification& specification,
                                     const std::vector<Description>& sites);

}  // namespace wmlr
