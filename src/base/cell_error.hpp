#pragma once

#include <stdexcept>
#include <string>

#include "wmlr/error.hpp"

namespace wmlr {

// Bad input whose message quotes the data. A remote site sends without_values() in its place.
class CellError : public InputError {
 public:
  // The message is before + values + after.
  CellError(const std::string& before, const std::string& values, const std::string& after)
      : InputError(before + values + after), without_values_(before + "(withheld)" + after) {}

  const char* without_values() const noexcept { return without_values_.what(); }

 private:
  std::runtime_error without_values_;  // Unlike a string, it is copied without throwing.
};

}  // namespace wmlr
