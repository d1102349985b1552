#include "base/kernels/range.hpp"

#include "base/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels/range.cpp"
#include <hwy/foreach_target.h>

#include "base/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

std::optional<std::pair<double, double>> finite_range(const double* tile_column) {
  Vec lowest = hn::LoadU(Tag(), tile_column);
  Vec highest = lowest;
  hn::Mask<Tag> finite = hn::IsFinite(lowest);
  WMLR_UNROLL
  for (std::size_t row = kLanes; row < kTileRows; row += kLanes) {
    const Vec values = hn::LoadU(Tag(), tile_column + row);
    lowest = hn::Min(lowest, values);
    highest = hn::Max(highest, values);
    finite = hn::And(finite, hn::IsFinite(values));
  }
  if (!hn::AllTrue(Tag(), finite)) {
    return std::nullopt;
  }
  return std::pair(hn::GetLane(hn::MinOfLanes(Tag(), lowest)),
                   hn::GetLane(hn::MaxOfLanes(Tag(), highest)));
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(finite_range);

std::optional<std::pair<double, double>> finite_range(const double* tile_column) {
  return HWY_DYNAMIC_DISPATCH(finite_range)(tile_column);
}

}  // namespace wmlr
#endif
