// Numbers and lists as parts of an English sentence.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace wmlr {

// "Two", to start a sentence.
inline std::string in_words(std::size_t number) {
  constexpr std::array kWords{"No",   "One", "Two",   "Three", "Four",
                              "Five", "Six", "Seven", "Eight", "Nine"};
  return number < kWords.size() ? kWords.at(number) : std::to_string(number);
}

// "a, b and c".
inline std::string joined_by_and(const std::vector<std::string>& parts) {
  return parts.size() < 2
             ? fmt::format("{}", fmt::join(parts, ""))
             : fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "),
                           parts.back());
}

}  // namespace wmlr
