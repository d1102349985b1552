// Columns of numbers that a test can change, and cut into sites.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "wmlr/fit.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::trial {

inline FitOptions with_k(std::size_t k) {
  FitOptions options;
  options.k = k;
  return options;
}

struct Frame {
  std::map<std::string, std::vector<double>> columns;

  Frame() = default;

  // y, x1..xd, and `group`, which numbers the groups or else the rows.
  explicit Frame(const Simulation& data) : columns{{"y", data.y}} {
    const std::size_t n = data.y.size();
    for (std::size_t column = 0; column * n < data.x.size(); ++column) {
      columns["x" + std::to_string(column + 1)].assign(&data.x[column * n],
                                                       data.x.data() + (column + 1) * n);
    }
    derive("group", [&data](std::size_t row) { return row / data.group_size; });
  }

  std::size_t rows() const { return columns.begin()->second.size(); }
  std::vector<double>& operator[](const std::string& name) { return columns[name]; }

  template <typename OfRow>
  void derive(const std::string& name, const OfRow& of_row) {
    std::vector<double> values(rows());
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = static_cast<double>(of_row(row));
    }
    columns[name] = values;
  }

  // Holds each row as often as `times` says.
  template <typename Times>
  Frame repeated(const Times& times) const {
    Frame result;
    for (const auto& [name, values] : columns) {
      for (std::size_t row = 0; row < values.size(); ++row) {
        result[name].insert(result[name].end(), static_cast<std::size_t>(times(row)), values[row]);
      }
    }
    return result;
  }

  Table table() const {
    Table view{"frame", rows(), {}};
    for (const auto& [name, values] : columns) {
      view.columns.push_back({name, Numbers{values.data()}});
    }
    return view;
  }

  Model fit(const Specification& specification, const FitOptions& options = with_k(2)) const {
    return wmlr::fit({table()}, specification, options).model;
  }
};

}  // namespace wmlr::trial
