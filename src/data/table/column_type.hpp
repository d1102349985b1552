// Whether a column holds numbers or levels. A column is never taken for levels in silence.
#pragma once

#include <cmath>

#include "data/io/raw_table.hpp"
#include "model/formula/plan.hpp"

namespace wmlr {

// Scoring needs neither the response, the group nor the weight of a row.
enum class Purpose : std::uint8_t { kFit, kScore };

struct ColumnType {
  bool text = false;  // Otherwise any word in it spells a missing cell, a truth value or a date.
  // Per word: a date's days since 1970, or 1 and 0 if a model needs numbers where the column has
  // TRUE and FALSE, or else missing. Empty if no word is a number.
  std::vector<double> word_values = {};
  bool dates = false;

  double number(double cell) const {
    return !word_values.empty() && is_word(cell) ? word_values[word_of(cell)] : cell;
  }
  bool is_missing(double cell) const {
    return std::isnan(number(cell)) && !(text && is_word(cell));
  }
};

[[noreturn]] void refuse_infinity(const std::string& place);

// Throws InputError, naming the line, if the cells do not suit the column's use.
ColumnType column_type(const RawTable& table, std::size_t column, const PlannedColumn& use,
                       Purpose purpose);

// Makes labels of text in memory that nobody declared categorical, by the rules for a file's cells.
// Numbers in it are refused: one stray word makes a data frame keep a whole column as text.
Labels labels_of_text(const std::string& site, const PlannedColumn& use, Labels text);

}  // namespace wmlr
