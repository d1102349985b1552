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

// Empty unless the classes have names.
inline std::vector<std::string> class_names(const Model& model) {
  std::vector<std::string> names;
  for (const Component& component : model.components) {
    names.insert(names.end(), component.name.empty() ? 0 : 1, component.name);
  }
  return names.size() == model.components.size() ? names : std::vector<std::string>();
}

// A class's own column is headed by its name, and a column of classes' numbers gets their names
// beside it.
inline ResultTable with_class_names(ResultTable table, const std::vector<std::string>& names) {
  for (std::size_t place = 0; place < table.columns.size() && !names.empty(); ++place) {
    ResultColumn& column = table.columns[place];
    for (std::size_t j = 0; j < names.size(); ++j) {
      column.heading =
          column.name == "component_" + std::to_string(j + 1) ? names[j] : column.heading;
    }
    if (const auto* numbers = std::get_if<0>(&column.cells);
        numbers != nullptr && column.name == "component") {
      std::vector<std::string> cells;
      for (const double number : *numbers) {
        cells.push_back(names[static_cast<std::size_t>(number) - 1]);
      }
      table.columns.insert(table.columns.begin() + static_cast<std::ptrdiff_t>(place) + 1,
                           {"component_name", "Name", std::move(cells)});
    }
  }
  return table;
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
