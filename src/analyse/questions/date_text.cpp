#include "analyse/questions/date_text.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cmath>

namespace wmlr {

bool is_in_calendar(double days) { return days >= -719'528 && days <= 2'932'896; }

std::string date_text(double days) {
  if (!is_in_calendar(days)) {
    return fmt::format("{:.10g}", days);
  }
  const std::chrono::sys_seconds moment{std::chrono::seconds(std::llround(days * 86'400))};
  const auto midnight = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(midnight);
  const auto second = (moment - midnight).count();
  const std::string day =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  return second == 0 ? day
                     : fmt::format("{}T{:02}:{:02}:{:02}", day, second / 3600, second / 60 % 60,
                                   second % 60);
}

}  // namespace wmlr
