#include "federation/small_cells.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>

namespace wmlr {
namespace {

// Each row's cell, from 0.
using RowCells = std::vector<std::uint32_t>;

// Boyer and Moore's vote finds a value that fills most of the column, or either of two that tie.
double most_voted(const Design& values, std::size_t column) {
  double leader = 0;
  std::size_t lead = 0;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    leader = lead == 0 ? values.at(row, column) : leader;
    lead = values.at(row, column) == leader ? lead + 1 : lead - 1;
  }
  return leader;
}

std::optional<RowCells> levels_of(const Design& values, std::size_t column, bool categorical) {
  const double usual = most_voted(values, column);
  RowCells levels(values.rows());
  for (std::size_t row = 0; row < values.rows(); ++row) {
    const double value = values.at(row, column);
    levels[row] = static_cast<std::uint32_t>(categorical ? value : value != usual ? 1 : 0);
  }
  const bool splits = categorical || 2 * std::ranges::count(levels, 0U) >= std::ssize(levels);
  return splits ? std::optional(std::move(levels)) : std::nullopt;
}

// Splits the cells by one more variable, and gives the rows of the smallest that has any.
std::size_t cross(RowCells& cells, const RowCells& levels) {
  const std::size_t width = std::ranges::max(levels) + std::size_t{1};
  std::vector<std::uint32_t> numbers((std::ranges::max(cells) + std::size_t{1}) * width);
  std::vector<std::size_t> sizes;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    std::uint32_t& number = numbers[cells[row] * width + levels[row]];  // From 1, once it is seen.
    if (number == 0) {
      sizes.push_back(0);
      number = static_cast<std::uint32_t>(sizes.size());
    }
    cells[row] = number - 1;
    ++sizes[cells[row]];
  }
  return std::ranges::min(sizes);
}

}  // namespace

std::vector<std::string> variables_with_small_cell(const Design& values, const Layout& layout,
                                                   std::size_t least) {
  if (values.rows() == 0 || least < 2) {
    return {};
  }
  const Plan& plan = *layout.plan;
  std::map<std::size_t, RowCells> levels;  // By variable.
  for (std::size_t column = 0; column < values.columns(); ++column) {
    const std::size_t variable = plan.used[(column + 1) % plan.used.size()];
    if (auto found = levels_of(values, column, layout.factor_of[variable].has_value())) {
      levels[variable] = std::move(*found);
    }
  }
  std::set<std::set<std::size_t>> terms;
  for (const DesignColumn& column : layout.columns) {
    std::set<std::size_t> term;
    for (const Multiplicand& part : column.product) {
      if (levels.contains(part.variable)) {
        term.insert(part.variable);
      }
    }
    terms.insert(term);
  }
  for (auto first = terms.begin(); first != terms.end(); ++first) {
    for (auto second = terms.begin(); second != std::next(first); ++second) {
      std::set<std::size_t> both = *first;
      both.insert(second->begin(), second->end());
      RowCells cells(values.rows());
      std::vector<std::string> names;
      for (const std::size_t variable : both) {
        names.push_back(plan.variables[variable].name);
        if (cross(cells, levels.at(variable)) < least) {
          return names;
        }
      }
    }
  }
  return {};
}

// One of any `least` rows then holds the usual value.
bool marks_few_rows(const Design& design, std::size_t column, std::size_t least) {
  for (std::size_t usual = 0; usual < std::min(least, design.rows()); ++usual) {
    std::size_t others = 0;
    for (std::size_t row = 0; row < design.rows() && others < least; ++row) {
      others += design.at(row, column) != design.at(usual, column) ? 1 : 0;
    }
    if (others < least) {
      return others > 0;
    }
  }
  return false;
}

}  // namespace wmlr
