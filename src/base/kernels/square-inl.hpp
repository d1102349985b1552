// The inner products of a few lines with a few others. Highway includes this once per instruction
// set.
#if defined(WMLR_KERNELS_SQUARE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WMLR_KERNELS_SQUARE_INL
#undef WMLR_KERNELS_SQUARE_INL
#else
#define WMLR_KERNELS_SQUARE_INL
#endif

#include <array>

#include "base/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

inline constexpr std::size_t kSide = kRegisters == 32 ? 4 : 3;

// The products of `Height` lines from `top` with the lines from `left`: kSide of them, or on the
// diagonal the same lines again. Calls take(r, c, the product of lines top + r and left + c).
template <std::size_t Height, bool Diagonal>
HWY_INLINE void multiply_square(Sheet panel, std::size_t count, std::size_t top, std::size_t left,
                                const auto& take) {
  constexpr std::size_t kBreadth = Diagonal ? Height : kSide;
  std::array<std::array<Vec, kBreadth>, Height> products;
  WMLR_UNROLL
  for (std::size_t r = 0; r < Height; ++r) {
    WMLR_UNROLL
    for (std::size_t c = 0; c < kBreadth; ++c) {
      products[r][c] = splat(0);
    }
  }
  for (std::size_t i = 0; i < count; i += kLanes) {
    std::array<Vec, Height> held;
    WMLR_UNROLL
    for (std::size_t r = 0; r < Height; ++r) {
      held[r] = load(panel[top + r] + i);
    }
    WMLR_UNROLL
    for (std::size_t c = 0; c < kBreadth; ++c) {
      const Vec other = load(panel[left + c] + i);
      WMLR_UNROLL
      for (std::size_t r = Diagonal ? c : 0; r < Height; ++r) {
        products[r][c] = hn::MulAdd(held[r], other, products[r][c]);
      }
    }
  }
  WMLR_UNROLL
  for (std::size_t c = 0; c < kBreadth; ++c) {
    WMLR_UNROLL
    for (std::size_t r = Diagonal ? c : 0; r < Height; ++r) {
      take(r, c, total(products[r][c]));
    }
  }
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
