#include "data/io/number_marks.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/cells.hpp"

namespace wmlr {

void MarkEvidence::add(std::string_view number, char mark, std::size_t its_line) {
  if (number.find(mark) == std::string_view::npos) {
    bare_hundreds |= number.size() == 3 && number[0] >= '1';
  } else if (!could_group_thousands(number)) {
    proven = true;
  } else {
    kept_zero |= number.ends_with('0');
    if (ambiguous.empty()) {
      ambiguous = number;
      line = its_line;
    }
  }
}

void MarkEvidence::add(const MarkEvidence& later, std::size_t lines_before) {
  proven |= later.proven;
  kept_zero |= later.kept_zero;
  bare_hundreds |= later.bare_hundreds;
  if (ambiguous.empty()) {
    ambiguous = later.ambiguous;
    line = lines_before + later.line;
  }
}

std::string advice_on_mark(char mark) {
  return fmt::format(
      "; if '{0}' marks decimals in this file, pass [[--decimal '{0}']], and if it marks "
      "thousands, pass [[--thousands '{0}']]",
      mark);
}

std::optional<std::string> without_thousands(std::string_view number, char mark) {
  std::string text(number);
  boost::replace_all(text, "\u00A0", " ");
  boost::replace_all(text, "\u202F", " ");
  boost::replace_all(text, "’", "'");
  const auto digits_from = [&text](std::size_t at) {
    return std::min(text.find_first_not_of("0123456789", at), text.size()) - at;
  };
  std::size_t at = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  std::size_t digits = digits_from(at);
  if (digits == 0 || digits > 3 || text[at] == '0' || text[at + digits] != mark) {
    return std::nullopt;
  }
  for (at += digits; text[at] == mark; at += digits) {
    text.erase(at, 1);
    digits = digits_from(at);
    if (digits != 3 && !(digits == 2 && text[at + digits] == mark)) {
      return std::nullopt;
    }
  }
  return text;
}

}  // namespace wmlr
