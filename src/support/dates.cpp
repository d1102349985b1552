#include "support/dates.hpp"

#include <algorithm>
#include <chrono>

#include "support/text.hpp"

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

}  // namespace wmlr
