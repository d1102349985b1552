// Reading options that would have no effect.
#pragma once

#include <span>

#include "wmlr/data.hpp"

namespace wmlr {

// Throws InputError if files are given an option for text, such as --delimiter, that none of them
// can use.
void refuse_idle_options(std::span<const Source> sources);

// Whether it is a Stata or SPSS file, whose values may have labels.
bool is_coded_file(const Source& source);

}  // namespace wmlr
