#include "base/dates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.hpp"

namespace wmlr {
namespace {

// Takes the shape, in which 9 stands for any digit, off the front of the text. Gives its digits as
// one number.
std::optional<int> take_shape(std::string_view& text, std::string_view shape) {
  const auto fits = [](char c, char wanted) {
    return wanted == '9' ? c >= '0' && c <= '9' : c == wanted;
  };
  if (!std::ranges::equal(text.substr(0, shape.size()), shape, fits)) {
    return std::nullopt;
  }
  int digits = 0;
  for (std::size_t at = 0; at < shape.size(); ++at) {
    digits = shape[at] == '9' ? 10 * digits + (text[at] - '0') : digits;
  }
  text.remove_prefix(shape.size());
  return digits;
}

std::optional<double> seconds_of(std::optional<int> hhmm) {
  return hhmm && *hhmm / 100 < 24 && *hhmm % 100 < 60
             ? std::optional<double>(*hhmm / 100 * 3600 + *hhmm % 100 * 60)
             : std::nullopt;
}

// Seconds ahead of UTC.
std::optional<double> parse_zone(std::string_view text) {
  if (text.empty() || text == "Z") {
    return 0;
  }
  const int sign = text[0] == '+' ? 1 : text[0] == '-' ? -1 : 0;
  text.remove_prefix(1);
  const std::size_t size = text.size();
  const std::optional<int> digits = take_shape(text, size == 2   ? "99"
                                                     : size == 4 ? "9999"
                                                                 : "99:99");
  const auto seconds = seconds_of(digits && size == 2 ? 100 * *digits : digits);
  return sign != 0 && seconds && text.empty() ? std::optional(sign * *seconds) : std::nullopt;
}

// Seconds since midnight UTC.
std::optional<double> parse_time(std::string_view text) {
  const std::optional<double> minute = seconds_of(take_shape(text, "99:99"));
  std::optional<double> second = 0;
  if (text.starts_with(':')) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789.", 1), text.size());
    second = parse_number(text.substr(1, end - 1), '.');
    text.remove_prefix(end);
  }
  const std::optional<double> zone = parse_zone(text);
  return minute && second && *second < 61 && zone ? std::optional(*minute + *second - *zone)
                                                  : std::nullopt;
}

// A run of digits or of letters.
struct DateField {
  int value = 0;
  std::size_t digits = 0;  // None for the English name of a month, or its start.
};

std::optional<DateField> take_field(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  if (digits > 0) {
    const auto value = digits <= 4 ? take_shape(text, std::string(digits, '9')) : std::nullopt;
    return value ? std::optional(DateField{*value, digits}) : std::nullopt;
  }
  const std::string_view name = text.substr(0, text.find_first_of("0123456789/.-, "));
  const auto* month = std::ranges::find_if(kMonths, [name](std::string_view full) {
    return name.size() >= 3 && full.starts_with(name);
  });
  text.remove_prefix(name.size());
  return month == kMonths.end()
             ? std::nullopt
             : std::optional(DateField{static_cast<int>(month - kMonths.begin()) + 1});
}

std::string_view take_separator(std::string_view& text) {
  const std::string_view separator = text.substr(0, text.find_first_not_of("/.-, "));
  text.remove_prefix(separator.size());
  return separator;
}

// From " 2:30 pm" to " 14:30". Whether that is a time is left to parse_date.
std::string iso_time(std::string_view text) {
  take_separator(text);
  const bool afternoon = text.ends_with("pm");
  const bool twelve_hours = afternoon || text.ends_with("am");
  const std::optional<DateField> hour = take_field(text);
  if (!hour || hour->digits == 0 || (twelve_hours && hour->value > 12)) {
    return "?";
  }
  return fmt::format(" {:02}{}",
                     twelve_hours ? hour->value % 12 + (afternoon ? 12 : 0) : hour->value,
                     trim_blanks(text.substr(0, text.size() - (twelve_hours ? 2 : 0))));
}

// Empty if there is no such day. Four digits far from today are more likely part of a code.
std::string iso_date(DateField year, DateField month, DateField day, const std::string& time) {
  const int full = year.value + (year.digits == 4 ? 0 : year.value < 69 ? 2000 : 1900);
  const bool shaped = (year.digits == 2 || year.digits == 4) && month.digits <= 2 &&
                      (day.digits == 1 || day.digits == 2) && full >= 1500 && full < 2200;
  const std::string text = fmt::format("{:04}-{:02}-{:02}{}", full, month.value, day.value, time);
  return shaped && parse_date(text) ? text : "";
}

}  // namespace

std::optional<double> parse_date(std::string_view text) {
  const std::optional<int> digits = take_shape(text, "9999-99-99");
  if (!digits) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(*digits / 10'000) / (*digits / 100 % 100) / (*digits % 100);
  const std::optional<double> seconds = text.empty() ? 0
                                        : text[0] == 'T' || text[0] == ' '
                                            ? parse_time(text.substr(1))
                                            : std::nullopt;
  if (!date.ok() || !seconds) {
    return std::nullopt;
  }
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         *seconds / 86'400;
}

std::optional<DateReadings> read_written_date(std::string_view text) {
  const std::string lower = lower_case(text);
  text = lower;
  const std::optional<DateField> first = take_field(text);
  const std::string_view separator = take_separator(text);
  const std::optional<DateField> second = take_field(text);
  const bool same_separators = take_separator(text) == separator;
  const std::optional<DateField> third = take_field(text);
  if (!first || !second || !third) {
    return std::nullopt;
  }
  const bool named_month = first->digits == 0 || second->digits == 0;
  if (!named_month && (!same_separators || separator.find_first_of("/.-") != 0)) {
    return std::nullopt;
  }
  const std::string time = text.empty() ? "" : iso_time(text);
  DateReadings readings{iso_date(*third, *second, *first, time),
                        iso_date(*third, *first, *second, time), third->digits == 2};
  if (first->digits == 4) {
    const std::string only = iso_date(*first, *second, *third, time);
    readings = {only, only};
  } else if (named_month) {
    readings.day_first = readings.month_first = readings.day_first + readings.month_first;
  }
  return readings.day_first.empty() && readings.month_first.empty() ? std::nullopt
                                                                    : std::optional(readings);
}

}  // namespace wmlr
