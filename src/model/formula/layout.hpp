// The columns of a design matrix, once the levels are agreed.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/formula/plan.hpp"
#include "model/terms.hpp"

namespace wmlr {

// A numeric variable, the indicator of one level of a categorical or logical one, or one of the
// several columns of an expansion.
struct Multiplicand {
  std::size_t variable = 0;
  std::optional<std::size_t> level = {};
  std::optional<std::size_t> column = {};

  bool operator==(const Multiplicand&) const = default;
};

struct DesignColumn {
  std::string name;
  std::vector<Multiplicand> product;
};

struct Layout {
  std::shared_ptr<const Plan> plan;
  std::vector<Factor> factors;
  std::vector<Learned> learned;
  std::vector<std::optional<std::size_t>> factor_of;  // Per variable of the plan.
  std::vector<std::optional<Expander>> expanders;     // Likewise.
  std::vector<DesignColumn> columns;                  // In the order of a Design's.
  Terms terms;
  // If there are several. The columns and terms above are then those of the first.
  std::vector<std::shared_ptr<const Layout>> responses;
  bool pieces = false;  // A piecewise variable is written as the number of its piece.

  // The terms then have names, but no values.
  bool still_learning() const { return learned.empty() && !plan->learners.empty(); }

  // The levels of a column that the formulas take as a factor, from its base. Otherwise none.
  std::vector<std::string> levels_in(const std::string& column) const;
};

// The schema may come from a file or a remote coordinator, so it is checked.
// The last layout is remembered, because thousands of sites may ask for it.
std::shared_ptr<const Layout> make_layout(const Specification& specification, const Schema& schema);

}  // namespace wmlr
