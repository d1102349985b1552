// Filling a ResultTable row by row.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "wmlr/questions.hpp"

namespace wmlr {

using ResultCell = std::variant<double, std::string>;

inline ResultColumn text_column(std::string name, std::string heading) {
  return {std::move(name), std::move(heading), std::vector<std::string>()};
}

inline ResultColumn number_column(std::string name, std::string heading,
                                  Digits digits = Digits::kFour) {
  return {std::move(name), std::move(heading), std::vector<double>(), digits};
}

// One for each class, after those that the table has.
inline void add_class_columns(std::size_t classes, const ResultColumn& kind, ResultTable& table) {
  for (std::size_t number = 1; number <= classes; ++number) {
    table.columns.push_back({kind.name + "_" + std::to_string(number),
                             kind.heading + " " + std::to_string(number), kind.cells, kind.digits});
  }
}

// A cell of its type for each column.
inline void add_row(const std::vector<ResultCell>& cells, ResultTable& table) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    std::visit(
        [&]<typename Value>(const Value& value) {
          std::get<std::vector<Value>>(table.columns[column].cells).push_back(value);
        },
        cells[column]);
  }
}

}  // namespace wmlr
