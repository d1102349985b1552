// The options that a fit may add by itself when it chooses a shape. They use no further column, and
// no term that the formula lacks, so a site can allow them all at once.
#pragma once

#include <string>
#include <vector>

#include "wmlr/data.hpp"

namespace wmlr {

// Takes such options out of `shape`, where `written` has left them open. The result equals
// `written` just if the one is a shape of the other. Throws InputError if either has a bad formula.
Specification without_shape(Specification shape, const Specification& written,
                            const std::vector<std::string>& dot_columns);

}  // namespace wmlr
