// A short cut for the way that nearly every number in a table is written, as -12.345. It reads a
// cell in each lane of a vector, and gives the nearest double or else leaves the cell alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace wmlr {

// Some cells, one after another. Each ends at a delimiter, a CR or an LF, whatever the quotes.
struct DecimalCells {
  static constexpr std::size_t kEnough = 192;
  static constexpr std::size_t kMost = kEnough + 64;  // The last vector of bytes may end as many.

  std::size_t count = 0;
  std::array<std::uint64_t, kMost + 1> starts = {};  // In the text. Then that of the next cell.
  std::array<double, kMost> values = {};             // NaN for a cell that was left alone.

  // From the cell that starts at `first`. There are none near either end of the text.
  void read(std::string_view text, std::size_t first, char delimiter, char decimal);
};

}  // namespace wmlr
