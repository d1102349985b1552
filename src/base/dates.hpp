#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wmlr {

// Days since 1970-01-01, of an ISO 8601 date such as 2024-01-31. A time may follow a space or T:
// 14:30, 14:30:05.25, and either with Z or an offset such as +01:00. Without one it counts as UTC.
std::optional<double> parse_date(std::string_view text);

// What a date in another notation means, as ISO 8601 text. A reading is empty if there is no such
// day, and both are the same if the order is plain, as in 25-Mar-2021 or 2021/03/25.
struct DateReadings {
  std::string day_first;
  std::string month_first;
  bool short_year = false;  // Two digits, which are taken for 1969 to 2068 as POSIX takes them.
};

// Of text such as 25.03.2021, 3/25/21 2:30 PM, 25MAR2021 or March 25, 2021. Nothing if it is a date
// in neither order.
std::optional<DateReadings> read_written_date(std::string_view text);

}  // namespace wmlr
