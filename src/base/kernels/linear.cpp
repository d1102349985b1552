#include "base/kernels/linear.hpp"

#include <algorithm>
#include <array>

#include "base/kernels/sparse.hpp"
#include "base/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels/linear.cpp"
#include <hwy/foreach_target.h>

#include "base/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {
namespace {

constexpr std::size_t kLinesAtOnce = 4;

// A tile is read twice, to project and to sum, so each reading fetches half as much as it reads.
template <std::size_t Forms>
void project_some(const Rows& rows, const double* forms, Sheet values, Lookahead& lookahead) {
  constexpr std::size_t kVectors = std::min<std::size_t>(8, kRegisters / (Forms > 2 ? 8 : 4));
  const std::size_t width = rows.width();
  const DenseRuns runs(rows);
  Lookahead ahead = lookahead;
  for (std::size_t row = 0; row < rows.count; row += kVectors * kLanes) {
    std::array<std::array<Vec, kVectors>, Forms> sums;
    WMLR_UNROLL
    for (std::size_t f = 0; f < Forms; ++f) {
      WMLR_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        sums[f][v] = splat(forms[f * width]);
      }
    }
    for (const auto& [begin, end] : runs) {
      const double* cells = rows.at(row, begin);
      for (std::size_t column = begin; column < end; ++column, cells += kTileRows) {
        fetch<kVectors * kLanes / 2>(ahead);
        const Vec centre = splat(rows.centre[column]);
        WMLR_UNROLL
        for (std::size_t v = 0; v < kVectors; ++v) {
          const Vec a = load(cells + v * kLanes) - centre;
          WMLR_UNROLL
          for (std::size_t f = 0; f < Forms; ++f) {
            sums[f][v] = hn::MulAdd(a, splat(forms[f * width + column + 1]), sums[f][v]);
          }
        }
      }
    }
    WMLR_UNROLL
    for (std::size_t f = 0; f < Forms; ++f) {
      WMLR_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        store(sums[f][v], values[f] + row + v * kLanes);
      }
    }
  }
  lookahead = ahead;
}

template <std::size_t Lines, std::size_t Columns>
HWY_INLINE void sum_columns(const Rows& rows, std::size_t first, Sheet loadings, double* lanes,
                            Lookahead& ahead) {
  const auto slot = [&rows, first, lanes](std::size_t g, std::size_t c) {
    return lanes + (g * rows.width() + first + c + 1) * kMaxLanes;
  };
  std::array<std::array<Vec, Columns>, Lines> sums;
  std::array<Vec, Columns> centre;
  WMLR_UNROLL
  for (std::size_t c = 0; c < Columns; ++c) {
    centre[c] = splat(rows.centre[first + c]);
    WMLR_UNROLL
    for (std::size_t g = 0; g < Lines; ++g) {
      sums[g][c] = load(slot(g, c));
    }
  }
  for (std::size_t tile = 0; tile < rows.count; tile += kTileRows) {
    const double* cells = rows.at(tile, first);
    for (std::size_t row = 0; row < kTileRows; row += kLanes) {
      fetch<(Columns * kLanes + 1) / 2>(ahead);
      WMLR_UNROLL
      for (std::size_t c = 0; c < Columns; ++c) {
        const Vec a = load(cells + c * kTileRows + row) - centre[c];
        WMLR_UNROLL
        for (std::size_t g = 0; g < Lines; ++g) {
          sums[g][c] = hn::MulAdd(a, load(loadings[g] + tile + row), sums[g][c]);
        }
      }
    }
  }
  WMLR_UNROLL
  for (std::size_t c = 0; c < Columns; ++c) {
    WMLR_UNROLL
    for (std::size_t g = 0; g < Lines; ++g) {
      store(sums[g][c], slot(g, c));
    }
  }
}

template <std::size_t Lines>
void sum_some(const Rows& rows, Sheet loadings, double* lanes, Lookahead& lookahead) {
  constexpr std::size_t kColumns = kRegisters == 32 || Lines <= 2 ? 4 : 2;
  for (std::size_t g = 0; g < Lines; ++g) {
    double* constant = lanes + g * rows.width() * kMaxLanes;
    Vec sum = load(constant);
    for (std::size_t row = 0; row < rows.count; row += 2 * kLanes) {
      sum += load(loadings[g] + row) + load(loadings[g] + row + kLanes);
    }
    store(sum, constant);
  }
  Lookahead ahead = lookahead;
  for (auto [column, end] : DenseRuns(rows)) {
    for (; column + kColumns <= end; column += kColumns) {
      sum_columns<Lines, kColumns>(rows, column, loadings, lanes, ahead);
    }
    for (; column < end; ++column) {
      sum_columns<Lines, 1>(rows, column, loadings, lanes, ahead);
    }
  }
  lookahead = ahead;
}

}  // namespace

void project(const Rows& rows, const double* forms, Sheet values) {
  static constexpr std::array kByLines = {project_some<1>, project_some<2>, project_some<3>,
                                          project_some<4>};
  Lookahead none;
  for (std::size_t line = 0; line < values.lines; line += kLinesAtOnce) {
    const std::size_t lines = std::min(kLinesAtOnce, values.lines - line);
    kByLines[lines - 1](rows, forms + line * rows.width(), values.part(line, lines),
                        rows.ahead != nullptr ? *rows.ahead : none);
  }
}

void add_moments(const Rows& rows, Sheet loadings, double* lanes) {
  static constexpr std::array kByLines = {sum_some<1>, sum_some<2>, sum_some<3>, sum_some<4>};
  Lookahead none;
  for (std::size_t line = 0; line < loadings.lines; line += kLinesAtOnce) {
    const std::size_t lines = std::min(kLinesAtOnce, loadings.lines - line);
    kByLines[lines - 1](rows, loadings.part(line, lines), lanes + line * rows.width() * kMaxLanes,
                        rows.ahead != nullptr ? *rows.ahead : none);
  }
}

void add_lanes(const double* lanes, std::size_t count, double* sums) {
  for (std::size_t index = 0; index < count; ++index) {
    sums[index] += total(load(lanes + index * kMaxLanes));
  }
}

double dot(const double* x, const double* y, std::size_t count) {
  Vec even = splat(0);
  Vec odd = splat(0);
  for (std::size_t i = 0; i < count; i += 2 * kLanes) {
    even = hn::MulAdd(load(x + i), load(y + i), even);
    odd = hn::MulAdd(load(x + i + kLanes), load(y + i + kLanes), odd);
  }
  return total(even + odd);
}

void combine(double a, const double* x, double b, const double* y, std::size_t count, double* out) {
  for (std::size_t i = 0; i < count; i += kLanes) {
    store(hn::MulAdd(splat(a), load(x + i), splat(b) * load(y + i)), out + i);
  }
}

void multiply(const double* x, const double* y, std::size_t count, double* out) {
  for (std::size_t i = 0; i < count; i += kLanes) {
    store(load(x + i) * load(y + i), out + i);
  }
}

void scale_columns(const Rows& rows, const double* factors, Sheet out) {
  for (std::size_t first = 0; first < rows.count; first += kTileRows) {
    for (std::size_t column = 0; column < rows.columns; ++column) {
      const double* cells = rows.at(first, column);
      const Vec centre = splat(rows.centre[column]);
      for (std::size_t i = 0; i < kTileRows; i += kLanes) {
        store((load(cells + i) - centre) * load(factors + first + i), out[column] + first + i);
      }
    }
  }
}

void add_multiple(double a, const double* x, std::size_t count, double* y) {
  std::size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::MulAdd(splat(a), hn::LoadU(Tag(), x + i), hn::LoadU(Tag(), y + i)), Tag(),
               y + i);
  }
  for (; i < count; ++i) {
    y[i] += a * x[i];
  }
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(project);
HWY_EXPORT(add_moments);
HWY_EXPORT(add_lanes);
HWY_EXPORT(dot);
HWY_EXPORT(combine);
HWY_EXPORT(multiply);
HWY_EXPORT(scale_columns);
HWY_EXPORT(add_multiple);

void project(const Rows& rows, const double* forms, Sheet values) {
  HWY_DYNAMIC_DISPATCH(project)(rows, forms, values);
  if (rows.sparse != nullptr) {
    project_sparse(rows, forms, values);
  }
}

double dot(const double* x, const double* y, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(dot)(x, y, count);
}

void combine(double a, const double* x, double b, const double* y, std::size_t count, double* out) {
  HWY_DYNAMIC_DISPATCH(combine)(a, x, b, y, count, out);
}

void multiply(const double* x, const double* y, std::size_t count, double* out) {
  HWY_DYNAMIC_DISPATCH(multiply)(x, y, count, out);
}

void scale_columns(const Rows& rows, const double* factors, Sheet out) {
  HWY_DYNAMIC_DISPATCH(scale_columns)(rows, factors, out);
}

void add_multiple(double a, const double* x, std::size_t count, double* y) {
  HWY_DYNAMIC_DISPATCH(add_multiple)(a, x, count, y);
}

void MomentSums::add(const Rows& rows, Sheet loadings) {
  HWY_DYNAMIC_DISPATCH(add_moments)(rows, loadings, lanes_);
  if (rows.sparse != nullptr) {
    add_sparse_moments(rows, loadings, lanes_);
  }
}

void MomentSums::add_to(double* sums) const {
  HWY_DYNAMIC_DISPATCH(add_lanes)(lanes_, lines_ * width_, sums);
}

}  // namespace wmlr
#endif
