// The Cholesky factor of a large matrix, in the processor's widest vectors.
#pragma once

#include <cstddef>
#include <optional>

#include "base/kernels/sheet.hpp"
#include "base/kernels/workspace.hpp"

namespace wmlr {

// The rows of the lower triangular L with L Lᵀ = a symmetric matrix of size × size numbers.
// Nothing if it is not positive definite. With `inverse`, the sheet ends with the rows of L⁻ᵀ.
std::optional<Sheet> cholesky_rows(const double* matrix, std::size_t size, Workspace& workspace,
                                   bool inverse = false);

}  // namespace wmlr
