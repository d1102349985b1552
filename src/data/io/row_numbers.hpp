#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace wmlr {

// A number for each row, such as its line. It is one more than that of the row before, or 1 for
// the first row, except at the jumps, which alone are stored.
struct RowNumbers {
  using Jump = std::pair<std::size_t, std::size_t>;  // A row and its number.
  std::vector<Jump> jumps = {{0, 1}};

  // Rows must come in order.
  void set(std::size_t row, std::size_t number) {
    if (jumps.back().second + row - jumps.back().first != number) {
      jumps.emplace_back(row, number);
    }
  }

  std::size_t operator[](std::size_t row) const {
    const Jump& jump = *std::prev(std::ranges::upper_bound(jumps, row, {}, &Jump::first));
    return jump.second + row - jump.first;
  }
};

}  // namespace wmlr
