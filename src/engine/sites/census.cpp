#include "engine/sites/census.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "engine/passes/query.hpp"
#include "model/formula/arithmetic.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMostCells = 100'000;
constexpr std::size_t kMostUsualValues = 2;
constexpr std::size_t kFewCodes = 3;  // A count, a mean and a variance give the count of each.

// Boyer and Moore's vote finds a value that fills most of the column, or either of two that tie.
double usual_value(const Design& values, std::size_t column) {
  double leader = 0;
  std::size_t lead = 0;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    leader = lead == 0 ? values.at(row, column) : leader;
    lead = values.at(row, column) == leader ? lead + 1 : lead - 1;
  }
  std::size_t rows = 0;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    rows += values.at(row, column) == leader ? 1 : 0;
  }
  return 2 * rows >= values.rows() ? leader : NAN;
}

// Whether the column holds only whole numbers, within three in a row.
bool has_few_codes(const Design& values, std::size_t column) {
  std::set<double> codes;
  for (std::size_t row = 0; row < values.rows() && codes.size() <= kFewCodes; ++row) {
    codes.insert(values.at(row, column));
  }
  return !codes.empty() && *codes.rbegin() - *codes.begin() < kFewCodes &&
         std::ranges::all_of(codes, [](double code) { return code == std::floor(code); });
}

// A bend has the levels of the variable that it bends. So it adds no cell to those of the model as
// written, and the sites' usual values serve every shape.
std::size_t counted_as(const Plan& plan, std::size_t variable) {
  if (std::ranges::count(plan.bends.terms, Term{variable}) == 0) {
    return variable;
  }
  const auto bent = std::ranges::find(plan.used, plan.variables[variable].expansion->argument,
                                      [&plan](std::size_t of) { return plan.variables[of].name; });
  return bent == plan.used.end() ? variable : *bent;
}

// The variable of each column of the values, in order of name. Sites may list them in other orders.
std::vector<std::pair<std::size_t, std::size_t>> columns_and_variables(const Plan& plan) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t column = 0; column < plan.used.size(); ++column) {
    if (const std::size_t variable = plan.used[(column + 1) % plan.used.size()];
        counted_as(plan, variable) == variable) {
      pairs.emplace_back(column, variable);
    }
  }
  std::ranges::sort(pairs, {},
                    [&plan](const auto& pair) { return plan.variables[pair.second].name; });
  return pairs;
}

// How many levels or pieces the values number, if they are such numbers.
std::optional<std::size_t> declared_levels(const Layout& layout, std::size_t index) {
  const Variable& variable = layout.plan->variables[index];
  if (const std::optional<std::size_t> factor = layout.factor_of[index]) {
    return layout.factors[*factor].levels.size();
  }
  if (variable.logical) {
    return 2;
  }
  return is_piecewise(variable) ? std::optional(piece_count(variable)) : std::nullopt;
}

// A level for each of these values, and one for all others.
Division division_by(const Design& values, std::size_t column, const std::set<double>& usual) {
  Division division{{}, usual.size() + 1, std::vector<std::uint32_t>(values.rows())};
  for (std::size_t row = 0; row < values.rows(); ++row) {
    division.cell_of[row] = static_cast<std::uint32_t>(
        std::distance(usual.begin(), usual.find(values.at(row, column))));
  }
  return division;
}

// Empty unless every site has one, and they are few.
std::set<double> agreed_usual_values(std::span<const UsualValues> of_each_site, std::size_t place) {
  std::set<double> usual;
  for (const UsualValues& site : of_each_site) {
    if (place >= site.size() || std::isnan(site[place])) {
      return {};
    }
    usual.insert(site[place]);
  }
  return usual.size() <= kMostUsualValues ? usual : std::set<double>();
}

using Levels = std::map<std::size_t, Division>;  // By variable.
using Crossing = std::set<std::size_t>;          // Of variables.

Levels levels_by_variable(const Design& values, const Layout& layout,
                          std::span<const UsualValues> of_each_site) {
  Levels levels;
  for (std::size_t place = 0;
       const auto& [column, variable] : columns_and_variables(*layout.plan)) {
    const std::set<double> usual = agreed_usual_values(of_each_site, place++);
    if (const std::optional<std::size_t> count = declared_levels(layout, variable)) {
      Division& division = levels[variable] = {{}, *count, {}};
      for (std::size_t row = 0; row < values.rows(); ++row) {
        division.cell_of.push_back(static_cast<std::uint32_t>(values.at(row, column)));
      }
    } else if (!usual.empty()) {
      levels[variable] = division_by(values, column, usual);
    }
  }
  return levels;
}

// The variables with levels in each column.
std::set<Crossing> terms_of(std::span<const DesignColumn> columns, const Levels& levels) {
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
  return terms;
}

// They include the terms themselves.
std::set<Crossing> pairs_of(const std::set<Crossing>& terms) {
  std::set<Crossing> pairs;
  for (const Crossing& first : terms) {
    for (Crossing both : terms) {
      both.insert(first.begin(), first.end());
      pairs.insert(std::move(both));
    }
  }
  return pairs;
}

// A cell for each code. The sites need not know each other's codes to take the same remainders.
void add_codes(const Design& values, const Layout& layout,
               std::span<const UsualValues> of_each_site, std::vector<Division>& divisions) {
  const auto columns = columns_and_variables(*layout.plan);
  for (std::size_t place = columns.size(); const auto& [column, variable] : columns) {
    if (agreed_usual_values(of_each_site, place++).empty() || declared_levels(layout, variable)) {
      continue;
    }
    Division& division = divisions.emplace_back(
        Division{{layout.plan->variables[variable].name}, kFewCodes + 1, {}});
    for (std::size_t row = 0; row < values.rows(); ++row) {
      const double code = values.at(row, column);
      const double cells = kFewCodes + 1;
      division.cell_of.push_back(
          static_cast<std::uint32_t>(code - cells * std::floor(code / cells)));
    }
  }
}

}  // namespace

// A cell that is all that is left of some level is known, and can be taken from the rest.
std::vector<bool> Division::cells_given_by_levels(const std::vector<bool>& occupied) const {
  std::vector<std::size_t> unknown;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    if (occupied[cell]) {
      unknown.push_back(cell);
    }
  }
  for (std::size_t before = 0; std::exchange(before, unknown.size()) != unknown.size();) {
    for (std::size_t stride = cells; const std::size_t count : levels) {
      stride /= count;
      std::vector<std::size_t> in_level(count);
      for (const std::size_t cell : unknown) {
        ++in_level[cell / stride % count];
      }
      std::erase_if(unknown,
                    [&](std::size_t cell) { return in_level[cell / stride % count] == 1; });
    }
  }
  std::vector<bool> given = occupied;
  for (const std::size_t cell : unknown) {
    given[cell] = false;
  }
  return given;
}

bool Census::divides_rows(std::size_t column) const {
  const auto number = std::ranges::find(numbers, column, &NumericColumn::column);
  return number == numbers.end() ||
         std::ranges::count(divisions, std::vector{number->variable}, &Division::variables) > 0;
}

UsualValues usual_values(const Design& values, const Layout& layout) {
  UsualValues usual;
  for (const auto& [column, variable] : columns_and_variables(*layout.plan)) {
    usual.push_back(declared_levels(layout, variable) ? NAN : usual_value(values, column));
  }
  for (const auto& [column, variable] : columns_and_variables(*layout.plan)) {
    usual.push_back(!declared_levels(layout, variable) && has_few_codes(values, column) ? 1 : NAN);
  }
  return usual;
}

std::vector<Division> divisions_of(const Design& values, const Layout& layout,
                                   std::span<const UsualValues> of_each_site) {
  const Levels levels = levels_by_variable(values, layout, of_each_site);
  const std::set<Crossing> terms =
      terms_of(std::span(layout.columns).first(Dimensions::of(layout.terms).first_extra()), levels);
  const std::set<Crossing> pairs = pairs_of(terms);
  std::vector<Division> divisions;
  std::size_t all_cells = 0;
  std::set<Crossing> crossings = pairs_of(terms_of(layout.columns, levels));
  for (const auto& [variable, division] : levels) {  // Some may be only in interactions.
    crossings.insert({variable});
  }
  for (const Crossing& crossing : crossings) {
    Division& division = divisions.emplace_back();
    division.cell_of.resize(values.rows());
    division.terms = terms.contains(crossing) ? 1 : pairs.contains(crossing) ? 2 : 0;
    for (const std::size_t variable : crossing) {
      const Division& by = levels.at(variable);
      division.variables.push_back(layout.plan->variables[variable].name);
      division.levels.push_back(by.cells);
      division.cells *= by.cells;
      if (all_cells + division.cells > kMostCells) {
        throw InputError(
            fmt::format("the terms have over {} cells, which are too many to count", kMostCells));
      }
      std::ranges::transform(division.cell_of, by.cell_of, division.cell_of.begin(),
                             [&by](std::uint32_t cell, std::uint32_t level) {
                               return static_cast<std::uint32_t>(cell * by.cells + level);
                             });
    }
    all_cells += division.cells;
  }
  add_codes(values, layout, of_each_site, divisions);
  std::ranges::stable_sort(divisions, {}, [](const Division& of) { return of.variables.size(); });
  return divisions;
}

void add_columns(const Design& design, const Layout& layout, Census& census) {
  census.ingredients.resize(design.columns());
  for (std::size_t column = 0; column < design.columns(); ++column) {
    if (layout.still_learning() || column < Dimensions::of(layout.terms).first_extra() ||
        column + 1 == design.columns()) {
      census.multiplied.push_back(column);
    }
  }
  if (layout.still_learning()) {  // The design holds the arguments, whose sums multiply no term.
    return;
  }
  for (std::size_t column = 0; column < design.columns(); ++column) {
    const std::vector<Multiplicand>& product = layout.columns[column].product;
    std::vector<std::string> names;
    for (const Multiplicand& part : product) {
      names.push_back(layout.plan->variables[counted_as(*layout.plan, part.variable)].name);
      census.ingredients[column].push_back({names.back(), part.level});
    }
    if (!product.empty() && std::ranges::all_of(product, [](const Multiplicand& part) {
          return part.level.has_value();
        })) {
      continue;
    }
    census.numbers.push_back({column, names.empty() ? layout.columns[column].name
                                                    : fmt::format("{}", fmt::join(names, ":"))});
    if (product.size() > 1) {
      const double usual = usual_value(design, column);
      Division& division = census.divisions.emplace_back(
          division_by(design, column, {std::isnan(usual) ? 0 : usual}));
      // The rows at the usual value are at least half, or else are not singled out by any sum.
      std::ranges::replace(division.cell_of, 0U, Division::kInNoCell);
      division.variables = {census.numbers.back().variable};
      division.terms = 1;
    }
  }
}

}  // namespace wmlr
