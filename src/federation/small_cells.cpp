#include "federation/small_cells.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "formula/arithmetic.hpp"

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

using Levels = std::map<std::size_t, RowCells>;  // By variable.
using Crossing = std::set<std::size_t>;          // Of variables.

Levels levels_by_variable(const Design& values, const Layout& layout) {
  const std::vector<std::size_t>& used = layout.plan->used;
  Levels levels;
  for (std::size_t column = 0; column < values.columns() && values.rows() > 0; ++column) {
    const std::size_t variable = used[(column + 1) % used.size()];
    const bool categorical =
        layout.factor_of[variable] || is_piecewise(layout.plan->variables[variable]);
    if (auto found = levels_of(values, column, categorical)) {
      levels[variable] = std::move(*found);
    }
  }
  return levels;
}

// The variables with levels in each column and each pair of columns.
std::set<Crossing> crossings_of(std::span<const DesignColumn> columns, const Levels& levels) {
  std::set<Crossing> terms;
  for (const DesignColumn& column : columns) {
    Crossing term;
    for (const Multiplicand& part : column.product) {
      if (levels.contains(part.variable)) {
        term.insert(part.variable);
      }
    }
    terms.insert(term);
  }
  terms.erase(Crossing());
  std::set<Crossing> crossings;
  for (const Crossing& first : terms) {
    for (Crossing both : terms) {
      both.insert(first.begin(), first.end());
      crossings.insert(std::move(both));
    }
  }
  return crossings;
}

}  // namespace

std::vector<std::string> variables_with_small_cell(const Design& values, const Layout& layout,
                                                   std::size_t least) {
  const Levels levels = levels_by_variable(values, layout);
  for (const Crossing& crossing : crossings_of(layout.columns, levels)) {
    RowCells cells(values.rows());
    std::vector<std::string> names;
    for (const std::size_t variable : crossing) {
      names.push_back(layout.plan->variables[variable].name);
      if (cross(cells, levels.at(variable)) < least) {
        return names;
      }
    }
  }
  return {};
}

TermCells cells_of_terms(const Design& values, const Layout& layout) {
  const Levels levels = levels_by_variable(values, layout);
  const std::set<Crossing> crossings =
      crossings_of(std::span(layout.columns).first(Shape::of(layout.terms).first_extra()), levels);
  const auto cells_of = [&](const Crossing& crossing) {
    RowCells cells(values.rows());
    for (const std::size_t variable : crossing) {
      cross(cells, levels.at(variable));
    }
    return cells;
  };
  if (crossings.empty()) {
    return {};
  }
  Crossing all;
  for (const Crossing& crossing : crossings) {
    all.insert(crossing.begin(), crossing.end());
  }
  TermCells found{cells_of(all), {}};
  for (const Crossing& crossing : crossings) {
    const RowCells cells = cells_of(crossing);
    RowCells& coarser = found.coarser.emplace_back(std::ranges::max(found.finest) + std::size_t{1});
    for (std::size_t row = 0; row < cells.size(); ++row) {
      coarser[found.finest[row]] = cells[row];
    }
  }
  return found;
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
