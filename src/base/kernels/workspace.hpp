// One thread's scratch memory, kept from task to task so that a pass allocates nothing.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <vector>

#include "base/kernels/sheet.hpp"

namespace wmlr {

class Workspace {
 public:
  // Takes back everything that was handed out.
  void reset() { used_ = 0; }

  // Aligned, and holding whatever was there before.
  double* take(std::size_t count) {
    if (used_ == buffers_.size()) {
      buffers_.emplace_back();
    }
    Buffer& buffer = buffers_[used_++];
    if (buffer.size <= count) {
      buffer.cells = hwy::AllocateAligned<double>(count + 1);
      buffer.size = buffer.cells ? count + 1 : 0;
      if (!buffer.cells) {
        throw std::bad_alloc();
      }
    }
    return buffer.cells.get();
  }

  double* zeros(std::size_t count) {
    double* cells = take(count);
    std::fill_n(cells, count, 0.0);
    return cells;
  }

  // The extra vector in the stride keeps the lines out of each other's cache sets.
  Sheet sheet(std::size_t lines, std::size_t length) {
    const std::size_t stride = round_up(length, kTileRows) + kMaxLanes;
    return {take(lines * stride), stride, lines};
  }

 private:
  struct Buffer {
    hwy::AlignedFreeUniquePtr<double[]> cells;  // NOLINT(*-avoid-c-arrays): Highway's own type
    std::size_t size = 0;
  };
  std::vector<Buffer> buffers_;
  std::size_t used_ = 0;
};

}  // namespace wmlr
