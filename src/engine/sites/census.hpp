// Whose each of a site's rows is, and the cells into which the terms divide the rows.
//
// Under masks a cell is judged on all the sites together. So the list of cells depends only on what
// every site knows: the agreed levels, and each site's usual values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/design.hpp"
#include "model/formula/responses.hpp"

namespace wmlr {

// The rows, divided by the levels of one or more variables.
struct Division {
  static constexpr std::uint32_t kInNoCell = UINT32_MAX;

  std::vector<std::string> variables;
  std::size_t cells = 1;
  std::vector<std::uint32_t> cell_of;  // By row.

  // How many terms a class's sums must multiply to reach one cell: 1 or 2. It is 0 if the division
  // is by the response, or by another variable that is no term.
  int terms = 0;

  // How many levels each variable has, if there are several. The last varies fastest.
  std::vector<std::size_t> levels = {};

  // It is by which of several responses a row has. Only the weights of the classes reach all its
  // cells, as differences between the responses' sums.
  bool by_presence = false;

  // Which of the occupied cells have sums that follow from those of the variables' levels, as they
  // do where one term is nested in another.
  std::vector<bool> cells_given_by_levels(const std::vector<bool>& occupied) const;
};

// A column of the design that is not an indicator.
struct NumericColumn {
  std::size_t column;
  std::string variable;
  HeldColumn::Role role = HeldColumn::Role::kTerm;
  std::size_t part = 0;  // PartColumns::first of its part, if there are several responses.
};

// A variable in a column of the design, with the level that the column indicates, if it does.
struct Ingredient {
  std::string variable;
  std::optional<std::size_t> level;
};

struct Census {
  std::vector<std::uint32_t> person_of;  // By row.
  std::vector<Division> divisions = {};
  std::vector<NumericColumn> numbers = {};
  std::vector<std::vector<Ingredient>> ingredients = {};  // By column of the design.
  std::vector<std::size_t> multiplied =
      {};  // The columns whose products some sum holds: not the extras.

  std::vector<PartColumns> parts = {};  // If there are several responses.

  // Whether the column is an indicator, or a number that has levels.
  bool divides_rows(std::size_t column) const;
};

// For each variable in order of name, a number that at least half of the rows hold, or NaN.
// Such a variable has levels in all but name: a sum over the other rows can be had from its sums.
// Then for each again, 1 if it holds only three whole numbers in a row, such as 0, 1 and 2, or NaN.
// `values` is SiteTable::variable_values(). A row that lacks one of several responses has NaN
// there, and is in no cell of that response.
using UsualValues = std::vector<double>;
UsualValues usual_values(const Design& values, const Layout& layout);

// The divisions by each term, and by each pair of terms, since a covariance multiplies two. A
// numeric variable divides the rows if every site has a usual value for it, and those are at most
// two. Throws InputError if the cells are too many.
std::vector<Division> divisions_of(const Design& values, const Layout& layout,
                                   std::span<const UsualValues> of_each_site);

// Adds what only the terms' own values show. A product of numbers can be constant but for a few
// rows, though none of its variables is.
void add_columns(const Design& design, const Layout& layout, Census& census);

}  // namespace wmlr
