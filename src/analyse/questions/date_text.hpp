// From days since 1970 back to ISO dates.
#pragma once

#include <string>

namespace wmlr {

// Whether the day lies in the years 0 to 9999.
bool is_in_calendar(double days);

// "2024-01-31", or to the second "2024-01-31T14:30:05". Outside the calendar it is the number.
std::string date_text(double days);

}  // namespace wmlr
