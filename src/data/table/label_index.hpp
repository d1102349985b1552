#pragma once

#include <unordered_map>

#include "data/io/raw_table.hpp"

namespace wmlr {

// Numbers the labels of one column, be they words or numbers, in order of first appearance.
class LabelIndex {
 public:
  // Counts a cell that is not missing, and returns its label's number.
  std::uint32_t add(const RawTable& table, const RawBlock& block, std::size_t row,
                    std::size_t column);

  // Of a cell that was added.
  std::uint32_t find(double cell) const;

  std::vector<std::string> labels;
  std::vector<std::size_t> rows;

 private:
  std::vector<std::uint32_t> of_word_;  // One more than the label's number; 0 until it is seen.
  std::unordered_map<double, std::uint32_t> of_number_;
  std::unordered_map<std::string, std::uint32_t> of_level_;
};

}  // namespace wmlr
