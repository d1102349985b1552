// How one shape differs from another. Either may have several responses.
#pragma once

#include <vector>

#include "wmlr/data.hpp"

namespace wmlr::shapes {

// The options that turn the model as written into this shape. With several responses, each option
// lists its new value for every response, and "yes" is that of a switch.
std::vector<NamedOption> added_options(const Specification& written, const Specification& shape);

// Takes away the limits and the rounding of one response.
void forget_measurement(Specification& response);

// Whether the coefficients of these two responses are in the same units.
bool have_one_link(const Specification& a, const Specification& b);

// Whether the best classes under the one shape are surely close to those under the other.
bool keeps_classes(const Specification& a, const Specification& b);

// Whether they differ in this option for any response.
bool differ_in(std::string Specification::*option, const Specification& a, const Specification& b);

// Whether the shape adds parameters that Constraints::equal_shape must tie across the classes.
bool needs_equal_shape(const Specification& written, const Specification& shape);

}  // namespace wmlr::shapes
