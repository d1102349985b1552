#include "base/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <bit>
#include <boost/locale/utf.hpp>
#include <cmath>

namespace wmlr {
namespace {

namespace utf = boost::locale::utf;

// Steps `at` over one character, or over at least one byte that is not UTF-8.
std::optional<utf::code_point> next_character(const char*& at, const char* end) {
  const utf::code_point point = utf::utf_traits<char>::decode(at, end);
  return point == utf::illegal || point == utf::incomplete ? std::nullopt : std::optional(point);
}

}  // namespace

// Signs come in no order that a processor could predict, so they are taken without a branch.
[[gnu::flatten]] const char* scan_number(const char* first, const char* last, char decimal,
                                         double& value) {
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

std::optional<double> parse_number(std::string_view text) {
  return parse_number(text, text.find(',') == std::string_view::npos ? '.' : ',');
}

std::string number_label(double value) { return fmt::format("{}", value + 0.0); }  // Never -0.

std::string csv_cell(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const std::optional<double> number = parse_number(text, '.');
  const bool runs = first != std::string_view::npos && first == text.find_first_of("=+-@") &&
                    !(number && std::isfinite(*number));
  std::string cell = runs ? "'" : "";
  for (const char c : text) {
    cell.append(c == '"' ? 2 : 1, c);
  }
  // Some spreadsheets split at semicolons or tabs, whatever the file's name.
  return cell.find_first_of(",;\t\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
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

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
}

std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(kNoBreakSpace)) {
    text.remove_prefix(text.starts_with(kNoBreakSpace) ? 2 : 1);
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace)) {
    text.remove_suffix(text.ends_with(kNoBreakSpace) ? 2 : 1);
  }
  return text;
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
