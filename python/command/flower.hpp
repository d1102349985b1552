#pragma once

#include "python/bindings/bindings.hpp"

namespace wmlr::python {

void bind_flower(nb::module_& module);

}  // namespace wmlr::python
