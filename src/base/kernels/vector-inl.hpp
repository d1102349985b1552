// Names that every kernel uses. Highway includes this once per instruction set.
#if defined(WMLR_KERNELS_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WMLR_KERNELS_VECTOR_INL
#undef WMLR_KERNELS_VECTOR_INL
#else
#define WMLR_KERNELS_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <cstddef>

#include "base/kernels/sheet.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, kMaxLanes>;
using Vec = hn::Vec<Tag>;

inline constexpr std::size_t kLanes = hn::MaxLanes(Tag());
inline constexpr std::size_t kRegisters = kLanes == 8 || HWY_ARCH_ARM_A64 ? 32 : 16;

HWY_INLINE Vec splat(double value) { return hn::Set(Tag(), value); }
HWY_INLINE Vec load(const double* from) { return hn::Load(Tag(), from); }
HWY_INLINE void store(Vec value, double* to) { hn::Store(value, Tag(), to); }
HWY_INLINE double total(Vec value) { return hn::GetLane(hn::SumOfLanes(Tag(), value)); }

// Asks for the next `Count` numbers, into the outer caches. Each long kernel of a pass fetches a
// little, so that the memory bus never rests.
template <std::size_t Count>
HWY_INLINE void fetch(Lookahead& ahead) {
  constexpr std::size_t kCacheLine = 8;
  if (ahead.next < ahead.end) {
    WMLR_UNROLL
    for (std::size_t offset = 0; offset < Count; offset += kCacheLine) {
      __builtin_prefetch(ahead.next + offset, 0, 1);
    }
    ahead.next += Count;
  }
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
