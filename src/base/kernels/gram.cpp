#include "base/kernels/gram.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/kernels/sparse.hpp"
#include "base/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels/gram.cpp"
#include <hwy/foreach_target.h>

#include "base/kernels/square-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {
namespace {

template <std::size_t Height, bool Diagonal>
HWY_INLINE void add_square(Sheet panel, std::size_t count, std::size_t top, std::size_t left,
                           double* sums) {
  multiply_square<Height, Diagonal>(
      panel, count, top, left,
      [=](std::size_t r, std::size_t c, double sum) { sums[triangle(top + r) + left + c] += sum; });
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
  static constexpr std::array kByHeight = {add_band<1>, add_band<2>, add_band<3>, add_band<4>,
                                           add_band<kSide + 1>};
  for (std::size_t line = 0; line < panel.lines; ++line) {
    hn::StoreU(splat(0), Tag(), panel[line] + count);
  }
  // A band of one line would read more than it computes, so it joins the band before it.
  for (std::size_t top = 0, height = 0; top < panel.lines && count > 0; top += height) {
    height = panel.lines - top <= kSide + 1 ? panel.lines - top : kSide;
    kByHeight[height - 1](panel, count, top, sums);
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
// With sparse columns few lines are in use, and each panel ends with a visit to every sum.
GramPanel::GramPanel(std::size_t width, Workspace& workspace, const SparseColumns* sparse)
    : width_(width),
      capacity_(sparse != nullptr ? 2048
                : width <= 160    ? 512
                                  : 256),
      panel_(workspace.sheet(width, capacity_)) {}

void GramPanel::add_rows(const Rows& rows, const double* weights, double negligible, double* sums) {
  if (rows.sparse != nullptr) {
    return add_sparse_rows(rows, weights, negligible, sums);
  }
  HWY_DYNAMIC_DISPATCH(add_weighted_rows)
  (rows, weights, negligible, panel_.part(0, rows.width()), capacity_, sums);
}

void GramPanel::add_sparse_rows(const Rows& rows, const double* weights, double negligible,
                                double* sums) {
  for (std::size_t first = 0; first < rows.count; first += capacity_) {
    const std::size_t count = std::min(capacity_, rows.count - first);
    double* roots = line(0);
    sparse_.begin_rows(rows, 1, 0);
    for (std::size_t i = 0; i < count; ++i) {
      roots[i] = weights[first + i] > negligible ? std::sqrt(weights[first + i]) : 0;
      sparse_.add_row(i, first + i, roots[i]);
    }
    for (const auto& [begin, end] : DenseRuns(rows)) {
      for (std::size_t column = begin; column < end; ++column) {
        for (std::size_t i = 0; i < count; ++i) {
          line(column + 1)[i] = roots[i] * rows.centred(first + i, column);
        }
      }
    }
    add_vectors(count, sums, rows.width());
  }
}

void GramPanel::add_vectors(std::size_t count, double* sums, std::size_t coordinates) {
  if (sparse_.empty()) {
    return HWY_DYNAMIC_DISPATCH(add_panel)(panel_.part(0, coordinates), count, sums);
  }
  const Sheet lines = sparse_.close_up(panel_.part(0, coordinates), count);
  std::vector<double> of_lines(triangle(lines.lines));
  HWY_DYNAMIC_DISPATCH(add_panel)(lines, count, of_lines.data());
  sparse_.add_products(lines, of_lines.data(), sums);
}

}  // namespace wmlr
#endif
