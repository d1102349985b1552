#include "analyse/questions/date_text.hpp"

#include <fmt/chrono.h>

#include <cmath>
#include <ctime>

namespace wmlr {

bool is_in_calendar(double days) { return days >= -719'528 && days <= 2'932'896; }

std::string date_text(double days) {
  if (!is_in_calendar(days)) {
    return fmt::format("{:.10g}", days);
  }
  const std::tm moment = fmt::gmtime(static_cast<std::time_t>(std::llround(days * 86'400)));
  const std::string text = fmt::format("{:%FT%T}", moment);
  return text.ends_with("T00:00:00") ? text.substr(0, text.find('T')) : text;
}

}  // namespace wmlr
