#include "kernels/gram.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gram.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {
namespace {

constexpr std::size_t kSide = kRegisters == 32 ? 4 : 3;

// The products of `Height` lines from `top` with the lines from `left`: kSide of them, or on the
// diagonal the same lines again.
template <std::size_t Height, bool Diagonal>
HWY_INLINE void add_square(Sheet panel, std::size_t count, std::size_t top, std::size_t left,
                           double* sums) {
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
      sums[triangle(top + r) + left + c] += total(products[r][c]);
    }
  }
}

template <std::size_t Height>
void add_band(Sheet panel, std::size_t count, std::size_t top, double* sums) {
  for (std::size_t left = 0; left < top; left += kSide) {
    add_square<Height, false>(panel, count, top, left, sums);
  }
  add_square<Height, true>(panel, count, top, top, sums);
}

// For each set of lanes, their numbers in order, four bits apiece.
constexpr auto kLaneOrders = [] {
  std::array<std::uint32_t, std::size_t{1} << kLanes> orders{};
  for (std::size_t set = 0; set < orders.size(); ++set) {
    for (std::uint32_t lane = kLanes; lane-- > 0;) {
      orders[set] = (set >> lane & 1U) != 0 ? orders[set] << 4U | lane : orders[set];
    }
  }
  return orders;
}();

// The shuffle that brings the kept lanes to the front. hn::Compress would work it out again for
// every column, and g++ copies its table each time.
HWY_INLINE auto shuffle_to_front(hn::Mask<Tag> kept) {
  const hn::RebindToUnsigned<Tag> words;
  std::array<std::uint8_t, 8> set{};
  hn::StoreMaskBits(Tag(), kept, set.data());
  const auto order = hn::Set(words, kLaneOrders[set[0]]) >> hn::ShiftLeft<2>(hn::Iota(words, 0));
  return hn::IndicesFromVec(Tag(), hn::And(order, hn::Set(words, kLanes - 1)));
}

// Writes √weight × a for the rows of one tile that count, from place `held` on. Returns the new
// end.
std::size_t pack_tile(const Rows& rows, std::size_t first, const double* weights, double negligible,
                      Sheet panel, std::size_t held) {
  constexpr std::size_t kVectors = kTileRows / kLanes;
  std::array<Vec, kVectors> roots;
  std::array<decltype(shuffle_to_front(hn::Mask<Tag>())), kVectors> shuffles;
  std::array<std::size_t, kVectors + 1> place = {held};
  WMLR_UNROLL
  for (std::size_t v = 0; v < kVectors; ++v) {
    const Vec weight = load(weights + first + v * kLanes);
    const hn::Mask<Tag> kept = hn::Gt(weight, splat(negligible));
    shuffles[v] = shuffle_to_front(kept);
    roots[v] = hn::Sqrt(weight);
    place[v + 1] = place[v] + hn::CountTrue(Tag(), kept);
    hn::StoreU(hn::TableLookupLanes(roots[v], shuffles[v]), Tag(), panel[0] + place[v]);
  }
  for (std::size_t column = 0; column < rows.columns && place[kVectors] > held; ++column) {
    const double* cells = rows.at(first, column);
    const Vec centre = splat(rows.centre[column]);
    double* line = panel[column + 1];
    WMLR_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      const Vec scaled = (load(cells + v * kLanes) - centre) * roots[v];
      hn::StoreU(hn::TableLookupLanes(scaled, shuffles[v]), Tag(), line + place[v]);
    }
  }
  return place[kVectors];
}

}  // namespace

void add_panel(Sheet panel, std::size_t count, double* sums) {
  static constexpr std::array kByHeight = {add_band<1>, add_band<2>, add_band<3>, add_band<kSide>};
  for (std::size_t line = 0; line < panel.lines; ++line) {
    hn::StoreU(splat(0), Tag(), panel[line] + count);
  }
  for (std::size_t top = 0; top < panel.lines && count > 0; top += kSide) {
    kByHeight[std::min(kSide, panel.lines - top) - 1](panel, count, top, sums);
  }
}

void add_weighted_rows(const Rows& rows, const double* weights, double negligible, Sheet panel,
                       std::size_t capacity, double* sums) {
  std::size_t held = 0;
  for (std::size_t first = 0; first < rows.count; first += kTileRows) {
    held = pack_tile(rows, first, weights, negligible, panel, held);
    if (held + kTileRows > capacity || first + kTileRows == rows.count) {
      add_panel(panel, held, sums);
      held = 0;
    }
  }
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(add_panel);
HWY_EXPORT(add_weighted_rows);

// Longer lines spread the cost of adding across lanes; shorter ones keep a wide panel in the cache.
GramPanel::GramPanel(std::size_t width, Workspace& workspace)
    : width_(width),
      capacity_(width <= 160 ? 512 : 256),
      panel_(workspace.sheet(width, capacity_)) {}

void GramPanel::add_rows(const Rows& rows, const double* weights, double negligible, double* sums) {
  HWY_DYNAMIC_DISPATCH(add_weighted_rows)
  (rows, weights, negligible, panel_.part(0, rows.width()), capacity_, sums);
}

void GramPanel::add_vectors(std::size_t count, double* sums, std::size_t coordinates) {
  HWY_DYNAMIC_DISPATCH(add_panel)(panel_.part(0, coordinates), count, sums);
}

}  // namespace wmlr
#endif
