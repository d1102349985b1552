// Sorting a design's rows by group, in place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "design/design.hpp"
#include "table/site_table.hpp"

namespace wmlr {

// A stable counting sort. Groups are numbered from 0, with no gaps.
class GroupOrder {
 public:
  explicit GroupOrder(std::span<const std::uint32_t> group_of);

  const std::vector<std::size_t>& starts() const { return starts_; }

  bool moves_rows() const { return !destination_.empty(); }

  // Needs room for one column, not for a second matrix.
  void sort_tiles(double* tiles, std::size_t columns, const ReadOptions& options) const;

  // One value a row, or none at all.
  template <typename Value>
  void sort(std::vector<Value>& values) const {
    if (!destination_.empty() && !values.empty()) {
      std::vector<Value> sorted(values.size());
      for (std::size_t row = 0; row < values.size(); ++row) {
        sorted[destination_[row]] = values[row];
      }
      values.swap(sorted);
    }
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<std::size_t> destination_;  // Empty when the rows are in order already.
};

}  // namespace wmlr
