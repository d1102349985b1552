#include "data/table/written_dates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/dates.hpp"
#include "base/limits.hpp"
#include "model/formula/formula_tokens.hpp"

namespace wmlr {
namespace {

// Per word of a column. Nothing for a word that is no written date.
using WordReadings = std::vector<std::optional<DateReadings>>;

// Empty unless the column is one of dates. A few other words among many dates are slips, which
// column_type then names.
WordReadings readings_of(const RawColumn& column) {
  WordReadings readings;
  std::size_t dates = 0;
  std::size_t others = 0;
  for (const std::string& word : column.words) {
    readings.push_back(parse_date(word) ? std::nullopt : read_written_date(word));
    dates += readings.back() ? 1 : 0;
    others += readings.back() || parse_date(word) || may_spell_missing(word) ? 0 : 1;
  }
  const bool of_dates = others == 0 ? dates > 0 : dates > std::max(others, kMaxDateLevels);
  return of_dates ? readings : WordReadings();
}

}  // namespace

void rewrite_dates(RawTable& table, std::size_t column, std::optional<DateOrder> order) {
  RawColumn& source = table.columns[column];
  const WordReadings readings =
      source.declared_text() && !source.plain_text ? WordReadings() : readings_of(source);
  if (readings.empty()) {
    return;
  }
  // Refuses the first cell that is at fault, if there is one.
  const auto refuse_any = [&](const auto& at_fault, const std::string& problem) {
    table.for_each_cell(column, {}, [&](std::size_t row, double cell) {
      if (is_word(cell) && readings[word_of(cell)] && at_fault(*readings[word_of(cell)])) {
        table.refuse_cell(row, column,
                          fmt::format(", {}. If the column is categorical, write factor({})",
                                      problem, formula_name(source.name)));
      }
    });
  };
  if (!order) {
    refuse_any([](const DateReadings& date) { return date.short_year; },
               "a date without its century; pass [[--date-order dmy]] or [[--date-order mdy]] to "
               "read such years as 1969 to 2068, or save them with four digits");
    const auto lacking = [&](std::string DateReadings::*reading) {
      return std::ranges::count_if(
          readings, [reading](const auto& date) { return date && ((*date).*reading).empty(); });
    };
    const auto against_day_first = lacking(&DateReadings::day_first);
    const auto against_month_first = lacking(&DateReadings::month_first);
    if (against_day_first + against_month_first == 0) {
      refuse_any([](const DateReadings& date) { return date.day_first != date.month_first; },
                 "and no date in it shows whether the day or the month comes first; pass "
                 "[[--date-order dmy]] or [[--date-order mdy]]");
    }
    order = against_day_first > against_month_first ? DateOrder::kMonthFirst : DateOrder::kDayFirst;
  }
  const bool day_first = order == DateOrder::kDayFirst;
  const auto meaning = [day_first](const DateReadings& date) -> const std::string& {
    return day_first ? date.day_first : date.month_first;
  };
  refuse_any([&](const DateReadings& date) { return meaning(date).empty(); },
             fmt::format("among dates that have the {} first; correct it, or see [[--date-order]]",
                         day_first ? "day" : "month"));
  for (std::size_t word = 0; word < readings.size(); ++word) {
    if (readings[word] && !meaning(*readings[word]).empty()) {
      source.words[word] = meaning(*readings[word]);
    }
  }
}

}  // namespace wmlr
