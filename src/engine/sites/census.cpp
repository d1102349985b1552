#include "engine/sites/census.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "engine/passes/query.hpp"
#include "model/formula/arithmetic.hpp"
#include "model/formula/responses.hpp"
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
  std::size_t known = 0;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    if (const double value = values.at(row, column); !std::isnan(value)) {
      ++known;
      leader = lead == 0 ? value : leader;
      lead = value == leader ? lead + 1 : lead - 1;
    }
  }
  std::size_t rows = 0;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    rows += values.at(row, column) == leader ? 1 : 0;
  }
  return 2 * rows >= known ? leader : NAN;
}

// Whether the column holds only whole numbers, within three in a row.
bool has_few_codes(const Design& values, std::size_t column) {
  std::set<double> codes;
  for (std::size_t row = 0; row < values.rows() && codes.size() <= kFewCodes; ++row) {
    if (!std::isnan(values.at(row, column))) {
      codes.insert(values.at(row, column));
    }
  }
  return !codes.empty() && *codes.rbegin() - *codes.begin() < kFewCodes &&
         std::ranges::all_of(codes, [](double code) { return code == std::floor(code); });
}

// A bend has the levels of the variable that it bends. So it adds no cell to those of the model as
// written, and the sites' usual values serve every shape.
std::size_t counted_as(const Plan& plan, std::size_t variable) {
  if (std::ranges::count(bends_in(plan), variable) == 0) {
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

Division division_of(const Design& values, std::size_t column, std::size_t cells,
                     const auto& cell_of) {
  Division division{{}, cells, std::vector<std::uint32_t>(values.rows())};
  for (std::size_t row = 0; row < values.rows(); ++row) {
    const double value = values.at(row, column);
    division.cell_of[row] =
        std::isnan(value) ? Division::kInNoCell : static_cast<std::uint32_t>(cell_of(value));
  }
  return division;
}

// A level for each of these values, and one for all others.
Division division_by(const Design& values, std::size_t column, const std::set<double>& usual) {
  return division_of(values, column, usual.size() + 1, [&usual](double value) {
    return std::distance(usual.begin(), usual.find(value));
  });
}

void cross(Division& division, const Division& by, const std::string& variable) {
  division.variables.push_back(variable);
  division.levels.push_back(by.cells);
  division.cells *= by.cells;
  std::ranges::transform(division.cell_of, by.cell_of, division.cell_of.begin(),
                         [&by](std::uint32_t cell, std::uint32_t level) {
                           return std::max(cell, level) == Division::kInNoCell
                                      ? Division::kInNoCell
                                      : static_cast<std::uint32_t>(cell * by.cells + level);
                         });
}

void require_countable(std::size_t cells) {
  if (cells > kMostCells) {
    throw InputError(
        fmt::format("the terms have over {} cells, which are too many to count", kMostCells));
  }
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

using Divisions = std::map<std::size_t, Division>;  // By variable.
using Crossing = std::set<std::size_t>;             // Of variables.

// If the variable is a response whose ordered levels are given. The sums for its thresholds count
// the people at each, even if it is computed and so is no factor.
const Family* ordinal_family_of(const Plan& plan, std::size_t variable) {
  const Specification* own = variable == 0 ? &plan.specification : nullptr;
  for (const PlannedResponse& response : plan.responses) {
    own = response.variables[0] == variable ? &response.plan->specification : own;
  }
  return own != nullptr && !own->levels.empty() ? &family_of(*own) : nullptr;
}

Divisions levels_by_variable(const Design& values, const Layout& layout,
                             std::span<const UsualValues> of_each_site) {
  Divisions levels;
  for (std::size_t place = 0;
       const auto& [column, variable] : columns_and_variables(*layout.plan)) {
    const std::set<double> usual = agreed_usual_values(of_each_site, place++);
    if (const std::optional<std::size_t> count = declared_levels(layout, variable)) {
      levels[variable] = division_of(values, column, *count, std::identity());
    } else if (const Family* family = ordinal_family_of(*layout.plan, variable)) {
      const std::vector<double>& known = family->traits.variant.levels;
      levels[variable] = division_of(values, column, known.size(), [&known](double value) {
        const auto distance = [value](double level) { return std::abs(level - value); };
        return std::ranges::min_element(known, {}, distance) - known.begin();
      });
    } else if (!usual.empty()) {
      levels[variable] = division_by(values, column, usual);
    }
  }
  return levels;
}

// The variables with levels in each column.
std::set<Crossing> terms_of(std::span<const HeldColumn> columns, const Divisions& levels) {
  std::set<Crossing> terms;
  for (const HeldColumn& held : columns) {
    Crossing term;
    for (const Multiplicand& part : held.column.product) {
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
    constexpr double kCells = kFewCodes + 1;
    const auto remainder = [](double code) { return code - kCells * std::floor(code / kCells); };
    divisions.emplace_back(division_of(values, column, kFewCodes + 1, remainder)).variables = {
        layout.plan->variables[variable].name};
  }
}

// For each response, cell 1 has the rows that have it; or else all the rows of the groups that do.
std::vector<Division> presences(const Design& design, const Layout& layout, bool of_groups) {
  std::vector<Division> all;
  const std::vector<std::size_t>& starts = design.group_starts;
  for (const auto& response : layout.responses) {
    const std::size_t column = columns_of_response(layout, all.size()).presence();
    Division& division = all.emplace_back(division_of(design, column, 2, std::identity()));
    division.variables = {fmt::format("is.na({})", response->terms.response)};
    for (std::size_t group = 0; of_groups && group + 1 < starts.size(); ++group) {
      const auto rows =
          std::span(division.cell_of).subspan(starts[group], starts[group + 1] - starts[group]);
      std::ranges::fill(rows, std::ranges::max(rows));
    }
  }
  return all;
}

// The sums of the classes less those of one response describe the rows that lack it. The difference
// between two responses' sums describes the rows that have just one, and their products those that
// have both. The same holds of groups, and within each cell of the terms.
void add_presences(const Design& design, const Layout& layout, std::vector<Division>& divisions) {
  std::vector<Division> patterns;
  for (int of_groups = 0; of_groups < (design.group_starts.empty() ? 1 : 2); ++of_groups) {
    const std::vector<Division> each = presences(design, layout, of_groups == 1);
    for (const Division& one : each) {
      patterns.push_back(one);
      for (const Division& other : std::span(each.data(), &one)) {
        Division& pair = patterns.emplace_back(one);
        pair.variables[0] = fmt::format("{} != {}", other.variables[0], one.variables[0]);
        std::ranges::transform(one.cell_of, other.cell_of, pair.cell_of.begin(),
                               [](std::uint32_t a, std::uint32_t b) {
                                 return a + b == 0 ? Division::kInNoCell : a * b;
                               });
      }
    }
  }
  std::vector<Division> of_terms{{{}, 1, std::vector<std::uint32_t>(design.rows()), 1}};
  std::ranges::copy_if(divisions, std::back_inserter(of_terms),
                       [](const Division& division) { return division.terms > 0; });
  std::size_t cells = 0;
  for (const Division& of_term : of_terms) {
    for (const Division& pattern : patterns) {
      require_countable(cells += of_term.cells * pattern.cells);
      Division& division = divisions.emplace_back(of_term);
      cross(division, pattern, pattern.variables[0]);
      division.by_presence = true;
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
  const Divisions levels = levels_by_variable(values, layout, of_each_site);
  std::vector<HeldColumn> columns = held_columns(layout);
  std::set<Crossing> crossings = pairs_of(terms_of(columns, levels));
  std::erase_if(columns, [](const HeldColumn& of) { return of.role != HeldColumn::Role::kTerm; });
  const std::set<Crossing> terms = terms_of(columns, levels);
  const std::set<Crossing> pairs = pairs_of(terms);
  std::vector<Division> divisions;
  std::size_t all_cells = 0;
  for (const auto& [variable, division] : levels) {  // Some may be only in interactions.
    crossings.insert({variable});
  }
  for (const Crossing& crossing : crossings) {
    Division& division = divisions.emplace_back();
    division.cell_of.resize(values.rows());
    division.terms = terms.contains(crossing) ? 1 : pairs.contains(crossing) ? 2 : 0;
    for (const std::size_t variable : crossing) {
      require_countable(all_cells + division.cells * levels.at(variable).cells);
      cross(division, levels.at(variable), layout.plan->variables[variable].name);
    }
    all_cells += division.cells;
  }
  add_codes(values, layout, of_each_site, divisions);
  std::ranges::stable_sort(divisions, {}, [](const Division& of) { return of.variables.size(); });
  return divisions;
}

void add_columns(const Design& design, const Layout& layout, Census& census) {
  using enum HeldColumn::Role;
  census.ingredients.resize(design.columns());
  if (layout.still_learning()) {  // The design holds the arguments, whose sums multiply no term.
    census.multiplied.resize(design.columns());
    std::iota(census.multiplied.begin(), census.multiplied.end(), 0);
    return;
  }
  if (!layout.responses.empty()) {
    census.parts = columns_of_parts(layout);
  }
  const std::vector<HeldColumn> all = held_columns(layout);
  for (std::size_t column = 0; column < design.columns(); ++column) {
    const HeldColumn& held = all[column];
    if (held.role != kUnused && held.role != kExtra) {
      census.multiplied.push_back(column);
    }
    if (held.role == kUnused || held.role == kPresence) {
      continue;
    }
    const std::vector<Multiplicand>& product = held.column.product;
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
    census.numbers.push_back(
        {column, names.empty() ? held.column.name : fmt::format("{}", fmt::join(names, ":")),
         held.role, census.parts.empty() ? 0 : census.parts[held.part].first});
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
  if (!layout.responses.empty()) {
    add_presences(design, layout, census.divisions);
  }
}

}  // namespace wmlr
