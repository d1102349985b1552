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

// Y = L⁻ᵀ solves Y Lᵀ = I, so Y_ij = (I_ij − Σ_{c<j} Y_ic L_jc) / L_jj. Its rows go to the lines
// from `first` on. They are 0 before the diagonal, so the products begin only there.
void invert(Sheet factor, std::size_t size, std::size_t first) {
  constexpr std::size_t kBand = 16 * kSide;  // So many rows of Y share each reading of L.
  std::fill_n(factor[first], first * factor.stride, 0.0);
  for (std::size_t band = 0; band < size; band += kBand) {
    const std::size_t skipped = band / kMaxLanes * kMaxLanes;
    const Sheet rest{factor.cells + skipped, factor.stride, factor.lines};
    for (std::size_t left = band; left < size; left += kSide) {
      for (std::size_t top = band; top < std::min(band + kBand, left + 1); top += kSide) {
        std::array<std::array<double, kSide>, kSide> known;
        multiply_square<kSide, false>(
            rest, left - skipped, first + top, left,
            [&known](std::size_t r, std::size_t c, double sum) { known[r][c] = sum; });
        for (std::size_t i = top; i < top + kSide; ++i) {
          double* row = factor[first + i];
          for (std::size_t j = std::max(left, i); j < std::min(left + kSide, size); ++j) {
            double sum = known[i - top][j - left];
            for (std::size_t c = left; c < j; ++c) {
              sum += row[c] * factor[j][c];
            }
            row[j] = ((i == j ? 1 : 0) - sum) / factor[j][j];
          }
        }
      }
    }
  }
}

// L_ij = (A_ij − Σ_{c<j} L_ic L_jc) / L_jj, a square at a time. What is not yet known of L is 0, so
// a product may run on to the end of its last vector. The rows that pad the last square stay 0.
std::optional<Sheet> factorize(const double* matrix, std::size_t size, Workspace& workspace,
                               bool with_inverse) {
  const std::size_t padded = round_up(size, kSide);
  const Sheet factor = workspace.sheet(with_inverse ? 2 * padded : padded, padded);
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
  if (with_inverse) {
    invert(factor, size, padded);
  }
  return factor.part(0, with_inverse ? padded + size : size);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(factorize);

std::optional<Sheet> cholesky_rows(const double* matrix, std::size_t size, Workspace& workspace,
                                   bool inverse) {
  return HWY_DYNAMIC_DISPATCH(factorize)(matrix, size, workspace, inverse);
}

}  // namespace wmlr
#endif
