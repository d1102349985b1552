// Refusing a value that is out of range, in the same words everywhere.
#pragma once

#include <fmt/format.h>

#include <string_view>
#include <type_traits>

#include "wmlr/error.hpp"

namespace wmlr {

// Throws, for example, "--norm is -1, but it must be from 0 to 100". Mark an option as [[--norm]].
void require_value(bool holds, std::string_view name, const auto& value, std::string_view rule) {
  if (!holds) {
    throw InputError(fmt::format("{} is {}, but it must be {}", name, value, rule));
  }
}

template <typename Number>
void require_range(std::string_view name, Number value, std::type_identity_t<Number> least,
                   std::type_identity_t<Number> most) {
  require_value(value >= least && value <= most, name, value,
                fmt::format("from {} to {}", least, most));
}

}  // namespace wmlr
