// Counts within a reply, such as the bins of a histogram, each of which is a sum over its own rows.
#pragma once

#include <cstddef>
#include <span>

#include "design/design.hpp"
#include "passes/query.hpp"

namespace wmlr {

class SmallCounts {
 public:
  SmallCounts() = default;
  SmallCounts(const Design& design, std::size_t least_rows);

  // Sets to 0 each count that could rest on fewer effective rows than the least.
  void suppress(const Query& query, const Shape& shape, std::span<double> sums) const;

 private:
  double least_rows_ = 0;
  double least_row_weight_ = 0;
  double least_unit_weight_ = 0;
  double whole_weight_ = 0;
};

}  // namespace wmlr
