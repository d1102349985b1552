#include "design/cells.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cmath>

#include "design/limits.hpp"

namespace wmlr {
namespace {

namespace utf = boost::locale::utf;
using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";

// Steps `at` over one character, or over at least one byte that is not UTF-8.
std::optional<utf::code_point> next_character(const char*& at, const char* end) {
  const utf::code_point point = utf::utf_traits<char>::decode(at, end);
  return point == utf::illegal || point == utf::incomplete ? std::nullopt : std::optional(point);
}

}  // namespace

// Signs come in no order that a processor could predict, so they are taken without a branch.
const char* scan_number(const char* first, const char* last, char decimal, double& value) {
  if (first == last) {
    return nullptr;
  }
  const auto minus = static_cast<std::uint64_t>(*first == '-');
  first += minus + static_cast<std::uint64_t>(*first == '+');
  if (first == last || *first == '-') {
    return nullptr;
  }
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(first, last, value, options);
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | minus << 63U);
  return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

std::optional<double> parse_number(std::string_view text, char decimal) {
  double value = 0;
  const char* last = text.data() + text.size();
  if (text.empty() || scan_number(text.data(), last, decimal, value) != last) {
    return std::nullopt;
  }
  return value;
}

std::string number_label(double value) { return fmt::format("{}", value + 0.0); }  // Never -0.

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
  std::string bare(text);
  const auto replace = [&bare](std::string_view mark, std::string_view with) {
    for (std::size_t at = bare.find(mark); at != std::string::npos; at = bare.find(mark, at)) {
      bare.replace(at, mark.size(), with);
    }
  };
  if (text.find_first_of(kDigits) == std::string_view::npos) {
    return false;
  }
  for (const std::string_view mark : kMarks) {
    replace(mark, "");
  }
  replace("−", "-");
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

bool is_utf8(std::string_view text) {
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    if (next_character(at, end).value_or(0) == 0) {
      return false;
    }
  }
  return true;
}

bool is_label(std::string_view text) { return text.size() <= kMaxLabelBytes && is_utf8(text); }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
}

std::string label_skeleton(std::string_view label) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string skeleton;
  bool after_gap = false;
  for (const char c : lower_case(label.substr(0, label.find_last_not_of('.') + 1))) {
    const bool gap = c == ' ' || c == '_';
    if (after_gap && is_digit(c) && !skeleton.empty() && is_digit(skeleton.back())) {
      skeleton += ' ';
    }
    if (!gap) {
      skeleton += c;
    }
    after_gap = gap;
  }
  return skeleton;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kShownBytes = 60;
  std::string shown = "'";
  const char* at = text.data();
  const char* end = at + text.size();
  while (at != end && shown.size() <= kShownBytes) {
    const char* start = at;
    const utf::code_point point = next_character(at, end).value_or(0);
    const bool control = point < 0x20 || (point >= 0x7F && point < 0xA0);
    shown += control ? "?" : std::string(start, at);
  }
  return shown + (at == end ? "'" : "...'");
}

}  // namespace wmlr
