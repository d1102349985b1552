#include "base/kernels/cholesky.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels/cholesky.cpp"
#include <hwy/foreach_target.h>

#include "base/kernels/square-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// L_ij = (A_ij − Σ_{c<j} L_ic L_jc) / L_jj, a square at a time. What is not yet known of L is 0, so
// a product may run on to the end of its last vector. The rows that pad the last square stay 0.
std::optional<Sheet> factorize(const double* matrix, std::size_t size, Workspace& workspace) {
  const Sheet factor = workspace.sheet(round_up(size, kSide), round_up(size, kSide));
  double* inverse = workspace.take(size);  // Of the diagonal.
  for (std::size_t top = 0; top < size; top += kSide) {
    std::fill_n(factor[top], kSide * factor.stride, 0.0);
    const std::size_t height = std::min(kSide, size - top);
    for (std::size_t left = 0; left <= top; left += kSide) {
      std::array<std::array<double, kSide>, kSide> known;
      multiply_square<kSide, false>(
          factor, left, top, left,
          [&known](std::size_t r, std::size_t c, double sum) { known[r][c] = sum; });
      for (std::size_t j = left; j < std::min(left + kSide, size); ++j) {
        for (std::size_t i = std::max(top, j); i < top + height; ++i) {
          double rest = matrix[i * size + j] - known[i - top][j - left];
          for (std::size_t c = left; c < j; ++c) {
            rest -= factor[i][c] * factor[j][c];
          }
          if (i == j) {
            if (!(rest > 0)) {
              return std::nullopt;
            }
            inverse[j] = 1 / std::sqrt(rest);
          }
          factor[i][j] = rest * inverse[j];
        }
      }
    }
  }
  return factor.part(0, size);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(factorize);

std::optional<Sheet> cholesky_rows(const double* matrix, std::size_t size, Workspace& workspace) {
  return HWY_DYNAMIC_DISPATCH(factorize)(matrix, size, workspace);
}

}  // namespace wmlr
#endif
