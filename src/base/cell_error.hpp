#pragma once

#include <string>

#include "wmlr/error.hpp"

namespace wmlr {

// Bad input whose message quotes the data. A remote site sends without_values() in its place.
class CellError : public InputError {
 public:
  // The sentence is before + values + after.
  CellError(const std::string& before, const std::string& values, const std::string& after)
      : InputError(before + values + after), without_values_(before + "(withheld)" + after) {}

  // Any part of this message may come from the data.
  explicit CellError(const Message& message) : InputError(message), without_values_("(withheld)") {}

  const char* without_values() const noexcept { return without_values_.what(); }

 private:
  Error without_values_;
};

}  // namespace wmlr
