#pragma once

#include <optional>
#include <string_view>

namespace wmlr {

// Days since 1970-01-01, of an ISO 8601 date such as 2024-01-31. A time may follow a space or T:
// 14:30, 14:30:05.25, and either with Z or an offset such as +01:00. Without one it counts as UTC.
std::optional<double> parse_date(std::string_view text);

}  // namespace wmlr
