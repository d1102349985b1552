// One cell: its spellings in text, and its eight bytes in memory.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace wmlr {

// A cell is a double: a number, NaN when missing, or a NaN whose low half is the index of a word.
// So a column is stored before anyone knows whether it is numeric.
inline constexpr double kMissingCell = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::uint64_t kWordTag = 0x7FFC0000;

inline double word_cell(std::uint32_t word) {
  return std::bit_cast<double>(kWordTag << 32U | word);
}
inline bool is_word(double cell) { return std::bit_cast<std::uint64_t>(cell) >> 32U == kWordTag; }
inline std::uint32_t word_of(double cell) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(cell));
}

// The missing cell that fills an empty row. Such a row keeps its place among predictions, but a fit
// does not count it as dropped.
inline constexpr std::uint64_t kEmptyRowBits = 0x7FFA0000ULL << 32U;
inline double empty_row_cell() { return std::bit_cast<double>(kEmptyRowBits); }
inline bool is_in_empty_row(double cell) {
  return std::bit_cast<std::uint64_t>(cell) == kEmptyRowBits;
}

// Missing in any column: nothing, NA, NULL and the like.
bool spells_missing(std::string_view text);

// Missing among numbers, but a level among words: None, -nan, a dash and the like.
bool may_spell_missing(std::string_view text);

// The same, but for None, which is often a true level.
bool suggests_missing_label(std::string_view text);

// A number dressed for reading: 1,234.5 or 12% or $3.
bool is_formatted_number(std::string_view text);

// A number with a unit or a currency, or a date: 70 kg, CHF 23 or 2024-01-31.
bool looks_like_quantity(std::string_view text);

// 1 for TRUE and 0 for FALSE, in any case.
std::optional<double> truth_value(std::string_view text);

// The place of the level that is spelt as the label is, or else of the only one with its value.
std::optional<std::size_t> find_level(const std::string& label,
                                      std::span<const std::string> levels);

// Inf, or a number too large for a double.
bool spells_infinity(std::string_view text);

// A comma or point that could as well separate thousands: 1,234 but neither 0,234 nor 1,23.
bool could_group_thousands(std::string_view number);

// Fit to be a level, a group label or a column name: UTF-8 of at most kMaxLabelBytes.
bool is_label(std::string_view text);

// Equal for labels that differ only in case, spacing or a final point. A+ is not A-, nor 1_11 11_1.
std::string normalized_label(std::string_view label);

}  // namespace wmlr
