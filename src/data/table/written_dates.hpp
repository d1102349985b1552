// Dates as people write them, such as 03/25/2021 and 25.03.2021.
#pragma once

#include "data/io/raw_table.hpp"

namespace wmlr {

// If the column holds such dates, its words become ISO dates. Without an `order`, its cells must
// settle whether the day or the month comes first, or else it throws InputError.
void rewrite_dates(RawTable& table, std::size_t column, std::optional<DateOrder> order);

}  // namespace wmlr
