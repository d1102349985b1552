#include "base/cells.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "base/dates.hpp"
#include "base/limits.hpp"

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
  // As C programs print NaN: -nan and nan(ind), and on older Windows -1.#IND and 1.#QNAN.
  const bool printed_nan = std::isnan(parse_number(text).value_or(0)) || text.ends_with("1.#IND") ||
                           text.ends_with("1.#QNAN");
  return printed_nan || std::ranges::find(kSpellings, lower_case(text)) != kSpellings.end();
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

// A currency is a symbol, up to three letters set off from the number, or three capitals. So
// neither Site 12 nor P12 has one.
bool looks_like_quantity(std::string_view text) {
  const std::size_t digit = text.find_first_of(kDigits);
  if (digit == std::string_view::npos || digit == text.find_first_not_of("+-<>")) {
    return digit != std::string_view::npos;
  }
  const std::string_view prefix = text.substr(0, digit);
  const auto capitals = std::ranges::count_if(prefix, [](char c) { return c >= 'A' && c <= 'Z'; });
  const auto letters =
      capitals + std::ranges::count_if(prefix, [](char c) { return c >= 'a' && c <= 'z'; });
  const auto joiners = std::ranges::count(prefix, '-') + std::ranges::count(prefix, '_');
  const bool set_off = std::ssize(prefix) > letters + joiners;
  return letters <= 3 && (set_off || (capitals == 3 && joiners == 0)) &&
         (parse_number(text.substr(digit)) || is_formatted_number(text.substr(digit)));
}

std::optional<double> truth_value(std::string_view text) {
  const std::string word = lower_case(text);
  return word == "true" || word == "false" ? std::optional<double>(word == "true") : std::nullopt;
}

std::optional<std::size_t> find_level(const std::string& label,
                                      std::span<const std::string> levels) {
  // However its source spelt it: 01, 1.0 and TRUE are all 1.
  const auto value_of = [](const std::string& text) {
    const std::optional<double> truth = truth_value(text);
    return truth ? truth : parse_number(text, '.');
  };
  auto found = std::ranges::find(levels, label);
  if (found == levels.end()) {
    if (const std::optional<double> day = parse_date(label)) {  // With or without its midnight.
      found = std::ranges::find(levels, day, parse_date);
      return found == levels.end() ? std::nullopt
                                   : std::optional<std::size_t>(found - levels.begin());
    }
    // A file's 01 is the number 1, but a data frame's text 01 is not the level 1.
    const std::optional<double> value = value_of(label);
    if (!value || (!truth_value(label) && number_label(*value) != label)) {
      return std::nullopt;
    }
    // A model may name 0.1 as single precision holds it, 0.10000000149011612.
    const double single = *value == std::floor(*value) ? *value : static_cast<float>(*value);
    const auto has_value = [&](const std::string& level) {
      return value_of(level) == value || value_of(level) == single;
    };
    if (std::ranges::count_if(levels, has_value) != 1) {
      return std::nullopt;
    }
    found = std::ranges::find_if(levels, has_value);
  }
  return found - levels.begin();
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
