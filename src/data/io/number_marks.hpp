// Whether the mark in a number such as 1,250 is for decimals or for thousands.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wmlr {

// What the spelling of one column's numbers says, when they are read with a mark for decimals.
struct MarkEvidence {
  bool proven = false;         // A number such as 2,5 or 0,125 has it where no thousands end.
  std::string ambiguous;       // The first number such as 1,250.
  std::size_t line = 0;        // Of that number.
  bool kept_zero = false;      // Such a number ends in 0.
  bool bare_hundreds = false;  // A number from 100 to 999 has no mark.

  void add(std::string_view number, char mark, std::size_t its_line);
  void add(const MarkEvidence& later, std::size_t lines_before);

  // No program writes 850 beside 1,250 for decimals: it keeps the zeros of both, or of neither.
  bool shows_thousands() const { return !proven && kept_zero && bare_hundreds; }
};

// What to tell a user whose file leaves this mark's meaning open.
std::string advice_on_mark(char mark);

// The number without these marks, if they stand between its thousands: 1,234,567.5, or as in India,
// 12,34,567.5. A space or an apostrophe also stands for its typographic forms.
std::optional<std::string> without_thousands(std::string_view number, char mark);

}  // namespace wmlr
