// What travels between processes: JSON for names and counts, and raw doubles for the rest.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/terms.hpp"

namespace wmlr {

// For a Specification, Schema or Description.
template <typename Value>
std::string to_wire(const Value& value);

// Throws InputError unless the text has that structure. The message repeats nothing of the text.
// Only a Description may have keys that this release does not know.
template <typename Value>
Value from_wire(std::string_view text);

// Little-endian doubles. Unpacking throws InputError if a number is cut short.
std::string pack_numbers(std::span<const double> numbers);
std::vector<double> unpack_numbers(std::string_view bytes);

}  // namespace wmlr
