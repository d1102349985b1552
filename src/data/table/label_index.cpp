#include "data/table/label_index.hpp"

#include <cmath>

#include "wmlr/error.hpp"

namespace wmlr {

std::uint32_t LabelIndex::add(const RawTable& table, const RawBlock& block, std::size_t row,
                              std::size_t column) {
  const RawColumn& source = table.columns[column];
  const double cell = block.cell(row, column);
  of_word_.resize(source.words.size());
  std::uint32_t& entry = is_word(cell) ? of_word_[word_of(cell)] : of_number_[cell];
  if (entry == 0) {
    if (std::abs(cell) >= 0x1p53) {
      throw InputError(table.place(block, row, column) +
                       "has a number too long to tell labels apart; store the column as text");
    }
    const std::string label = source.text_of(cell);
    entry = static_cast<std::uint32_t>(labels.size() + 1);
    if (source.declared_text()) {  // The caller's levels may repeat.
      entry = of_level_.try_emplace(label, entry).first->second;
    }
    if (entry > labels.size()) {
      labels.push_back(label);
      rows.push_back(0);
    }
  }
  ++rows[entry - 1];
  return entry - 1;
}

std::uint32_t LabelIndex::find(double cell) const {
  return (is_word(cell) ? of_word_[word_of(cell)] : of_number_.at(cell)) - 1;
}

}  // namespace wmlr
