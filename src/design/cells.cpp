#include "design/cells.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "design/limits.hpp"

namespace wmlr {

using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";

bool spells_missing(std::string_view text) {
  constexpr std::array kSpellings = {""sv,    "NA"sv,  "N/A"sv,  "n/a"sv,  "#N/A"sv, "<NA>"sv,
                                     "NaN"sv, "nan"sv, "NULL"sv, "null"sv, "\\N"sv};
  return std::ranges::find(kSpellings, text) != kSpellings.end();
}

bool may_spell_missing(std::string_view text) {
  constexpr std::array kSpellings = {"na"sv,      "n/a"sv, "n.a."sv, "nan"sv, "null"sv,
                                     "none"sv,    "#na"sv, "."sv,    "-"sv,   "--"sv,
                                     "missing"sv, "?"sv,   "–"sv,    "—"sv};
  return std::ranges::find(kSpellings, lower_case(text)) != kSpellings.end();
}

bool suggests_missing_label(std::string_view text) {
  return may_spell_missing(text) && lower_case(text) != "none";
}

bool is_formatted_number(std::string_view text) {
  constexpr std::array kMarks = {","sv, "."sv, " "sv, "'"sv, "’"sv, "\u00A0"sv, "\u202F"sv,
                                 "%"sv, "$"sv, "€"sv, "£"sv, "¥"sv, "("sv,      ")"sv};
  if (text.find_first_of(kDigits) == std::string_view::npos) {
    return false;
  }
  std::string bare(text);
  for (const std::string_view mark : kMarks) {
    boost::replace_all(bare, mark, "");
  }
  boost::replace_all(bare, "−", "-");
  if (bare.ends_with('-')) {
    bare.pop_back();
  }
  return bare != text && parse_number(bare, '.').has_value();
}

bool spells_infinity(std::string_view text) {
  return std::isinf(parse_number(text, '.').value_or(0));
}

bool could_group_thousands(std::string_view number) {
  number.remove_prefix(std::min(number.find_first_not_of("+-"), number.size()));
  const std::size_t mark = number.find_first_not_of(kDigits);
  return mark >= 1 && mark <= 3 && number[0] != '0' && number.size() == mark + 4 &&
         number.find_last_not_of(kDigits) == mark;
}

bool is_label(std::string_view text) { return text.size() <= kMaxLabelBytes && is_utf8(text); }

std::string normalized_label(std::string_view label) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string normalized;
  bool after_gap = false;
  for (const char c : lower_case(label.substr(0, label.find_last_not_of('.') + 1))) {
    const bool gap = c == ' ' || c == '_';
    if (after_gap && is_digit(c) && !normalized.empty() && is_digit(normalized.back())) {
      normalized += ' ';
    }
    if (!gap) {
      normalized += c;
    }
    after_gap = gap;
  }
  return normalized;
}

}  // namespace wmlr
