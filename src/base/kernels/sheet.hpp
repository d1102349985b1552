// What the kernels read and write: runs of rows, and lines of one number per row.
#pragma once

#include <algorithm>
#include <cstddef>

#include "base/design.hpp"

namespace wmlr {

class SparseColumns;

// The part of the data that comes next. Kernels fetch it a little at a time as they compute.
struct Lookahead {
  const double* next = nullptr;
  const double* end = nullptr;
};

// Some adjacent columns of a run of whole tiles. Kernels see a row as a = (1, cells − centre).
struct Rows {
  const double* cells = nullptr;   // The first of these columns, in the first tile.
  const double* centre = nullptr;  // One per column.
  std::size_t columns = 0;
  std::size_t tile_size = 0;  // Numbers from one tile to the next.
  std::size_t count = 0;      // A multiple of kTileRows.
  Lookahead* ahead = nullptr;
  const SparseColumns* sparse = nullptr;  // If these are a whole block that has any.

  std::size_t width() const { return columns + 1; }

  const double* at(std::size_t row, std::size_t column) const {
    return cells + row / kTileRows * tile_size + column * kTileRows + row % kTileRows;
  }
  double centred(std::size_t row, std::size_t column) const {
    return *at(row, column) - centre[column];
  }
  Rows only(std::size_t first, std::size_t how_many) const {
    return {cells + first * kTileRows, centre + first, how_many, tile_size, count, nullptr};
  }
};

// Lines of numbers, each aligned to 64 bytes.
struct Sheet {
  double* cells = nullptr;
  std::size_t stride = 0;
  std::size_t lines = 0;

  double* operator[](std::size_t line) const { return cells + line * stride; }
  Sheet part(std::size_t first, std::size_t how_many) const {
    return {(*this)[first], stride, how_many};
  }
  void clear(std::size_t count) const {
    for (std::size_t line = 0; line < lines; ++line) {
      std::fill_n((*this)[line], count, 0.0);
    }
  }
};

// The numbers in a symmetric matrix's lower triangle, which is stored row by row.
constexpr std::size_t triangle(std::size_t width) { return width * (width + 1) / 2; }

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// The most numbers in a vector register.
inline constexpr std::size_t kMaxLanes = 8;

}  // namespace wmlr
