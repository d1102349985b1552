// A check as text, as JSON and as a page. wmlr/check.hpp declares the rest.
#pragma once

#include <string>

#include "wmlr/check.hpp"

namespace wmlr {

// The verdict, the findings and the picture, as one section of a page.
std::string html_section(const Check& check, const OptionStyle& style = as_flag);

}  // namespace wmlr
