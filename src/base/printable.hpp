#pragma once

#include <string>
#include <string_view>

namespace wmlr {

// Text from a user's file, on its way to a terminal. Each control character becomes a space, so it
// cannot move the cursor or start a line. In UTF-8, U+0080 to U+009F are C2 80 to C2 9F.
inline std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 && byte < 0xA0 && shown.ends_with('\xC2')) {
      shown.back() = ' ';
    } else {
      shown += byte < ' ' || byte == 0x7F ? ' ' : c;
    }
  }
  return shown;
}

}  // namespace wmlr
