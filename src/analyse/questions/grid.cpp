#include "analyse/questions/grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "analyse/questions/date_text.hpp"
#include "analyse/questions/term_origins.hpp"
#include "base/text.hpp"
#include "data/table/plain_columns.hpp"
#include "data/table/site_table.hpp"
#include "model/formula/axes.hpp"
#include "model/options/idle_options.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Where a numeric column's rows lie.
struct Extent {
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  double mean = 0;
  bool dates = false;
};

Extent extent_in(const std::vector<Source>& sources, const std::string& name) {
  Extent extent;
  double rows = 0;
  for (const Source& source : sources) {
    std::vector<PlainColumn> column{{name}};
    read_plain_columns(source, {}, column);
    for (const double value : column[0].values) {
      if (!std::isnan(value) && !column[0].categorical) {
        extent = {std::min(extent.lowest, value), std::max(extent.highest, value),
                  extent.mean + (value - extent.mean) / ++rows, column[0].dates};
      }
    }
  }
  if (rows == 0) {
    throw InputError("the data has no numbers in column " + quote(name));
  }
  return extent;
}

// What the model, or else the data, says of the formula's columns.
class FormulaColumns {
 public:
  FormulaColumns(const Model& model, const std::vector<Source>& sources)
      : model_(model), sources_(sources), layout_(make_layout(model.specification, model.schema)) {}

  // The levels of a factor. For a column that is only tested, as in I(f == "b"), they are the
  // levels that the tests name, after one that stands for the rest. A number has none.
  std::vector<std::string> levels(const std::string& name) const {
    if (const Factor* found = factor(name)) {
      return found->levels;
    }
    std::set<std::string> tested;
    for (const std::size_t index : layout_->plan->used) {
      const Variable& variable = layout_->plan->variables[index];
      for (std::size_t input = 0; input < variable.labels.size(); ++input) {
        if (variable.columns[input] == name && variable.labels[input]) {
          tested.insert(*variable.labels[input]);
        }
      }
    }
    const auto& planned = layout_->plan->columns;
    const PlannedColumn& use = *std::ranges::find(planned, name, &PlannedColumn::name);
    if (use.numeric || use.as_is) {
      return {};
    }
    std::vector<std::string> named{"(other)"};
    named.insert(named.end(), tested.begin(), tested.end());
    return named;
  }

  bool is_date(const std::string& name) const {
    return std::ranges::any_of(layout_->plan->variables, [&](const Variable& variable) {
      return variable.name.find(as_date(name)) != std::string::npos;
    });
  }

  Extent extent(const std::string& name, std::string_view remedy) const {
    if (!sources_.empty()) {
      return extent_in(sources_, name);
    }
    const std::vector<double>& means = model_.diagnostics.term_means;
    const std::vector<double>& deviations = model_.diagnostics.term_deviations;
    for (const TermAxis& axis : TermAxis::all_of(layout_)) {
      if ((axis.name() == name || axis.name() == as_date(name)) && !means.empty()) {
        const auto [lowest, highest] = axis.span(means, deviations);
        return {lowest, highest, axis.position(means)};
      }
    }
    throw InputError(
        fmt::format("the model does not know where the values of {} lie; give the data, or {}",
                    quote(name), remedy));
  }

  // A number's mean, or the commonest level. The base level has no term, so its share is 1 less
  // those of the others.
  ResultCell typical(const std::string& name) const {
    const Factor* whole = factor(name);
    if (whole == nullptr) {
      if (const std::vector<std::string> tested = levels(name); !tested.empty()) {
        return tested[0];
      }
      const Extent found = extent(name, "hold it with [[--at]]");
      return found.dates || is_date(name) ? ResultCell(date_text(found.mean)) : found.mean;
    }
    const std::vector<double>& means = model_.diagnostics.term_means;
    std::vector<double> shares;
    double unclaimed = 1;
    for (const std::string& level : whole->levels) {
      const std::size_t term = place_of(fmt::format("{}[{}]", whole->variable, level));
      shares.push_back(term < means.size() ? means[term] : -1);
      unclaimed -= std::max(shares.back(), 0.0);
    }
    std::ranges::replace(shares, -1.0, unclaimed);
    return whole
        ->levels[static_cast<std::size_t>(std::ranges::max_element(shares) - shares.begin())];
  }

 private:
  static std::string as_date(const std::string& name) {
    return "as.Date(" + formula_name(name) + ")";
  }

  const Factor* factor(const std::string& name) const {
    for (const std::size_t variable : layout_->plan->used) {
      if (layout_->factor_of[variable] && layout_->plan->variables[variable].columns[0] == name) {
        return &layout_->factors[*layout_->factor_of[variable]];
      }
    }
    return nullptr;
  }

  std::size_t place_of(const std::string& term) const {
    return static_cast<std::size_t>(std::ranges::find(model_.terms, term) - model_.terms.begin());
  }

  const Model& model_;
  const std::vector<Source>& sources_;
  std::shared_ptr<const Layout> layout_;
};

using Settings = std::map<std::string, std::vector<ResultCell>>;  // One value, or one a position.

// The positions as dates. They are whole days, unless that would make two of them equal.
std::vector<ResultCell> as_dates(const std::vector<ResultCell>& days) {
  const double span = std::get<double>(days.back()) - std::get<double>(days[0]);
  const bool whole = span > 0 && span >= static_cast<double>(days.size() - 1);
  std::vector<ResultCell> dates;
  for (const ResultCell& cell : days) {
    const double day = std::get<double>(cell);
    dates.emplace_back(date_text(whole ? std::floor(day + 1e-6) : day));
  }
  return dates;
}

std::vector<ResultCell> positions_along(const CurveOptions& options,
                                        const FormulaColumns& columns) {
  if (const std::vector<std::string> levels = columns.levels(options.along); !levels.empty()) {
    return {levels.begin(), levels.end()};
  }
  const Extent extent = options.lowest && options.highest
                            ? Extent()
                            : columns.extent(options.along, "[[--lowest]] and [[--highest]]");
  const double lowest = options.lowest.value_or(extent.lowest);
  const double highest = options.highest.value_or(extent.highest);
  if (!(lowest <= highest && std::isfinite(highest - lowest))) {
    throw InputError(
        fmt::format("the curve would run from {} to {}; check [[--lowest]] and [[--highest]]",
                    lowest, highest));
  }
  std::vector<ResultCell> positions{lowest};
  const auto steps = static_cast<double>(options.points - 1);
  for (std::size_t point = 1; point < options.points && lowest < highest; ++point) {
    const auto step = static_cast<double>(point);
    positions.emplace_back(step == steps ? highest : lowest + (highest - lowest) * step / steps);
  }
  const bool dates = options.dates || extent.dates || columns.is_date(options.along);
  return dates && is_in_calendar(lowest) && is_in_calendar(highest) ? as_dates(positions)
                                                                    : positions;
}

// Reads COLUMN=VALUE. A column's name may itself hold "=", so the longest name that matches wins.
void hold(const std::string& text, const std::set<std::string>& names,
          const FormulaColumns& columns, Settings& settings) {
  for (std::size_t at = text.rfind('='); at != std::string::npos && at > 0;
       at = text.rfind('=', at - 1)) {
    const std::string name(trim_blanks(std::string_view(text).substr(0, at)));
    const std::string value(trim_blanks(std::string_view(text).substr(at + 1)));
    if (names.contains(name) && !settings.contains(name) && !value.empty()) {
      const std::optional<double> number = std::ranges::count(columns.levels(name), value) > 0
                                               ? std::nullopt
                                               : parse_number(value, '.');
      settings[name] = {number && std::isfinite(*number) ? ResultCell(*number) : ResultCell(value)};
      return;
    }
  }
  throw InputError(fmt::format(
      "[[--at]] is {}, but must be COLUMN=VALUE, for a column of the formula that is not yet set",
      quote(text)));
}

// A level such as "3" is given as the number 3, since another term may use the column as a number.
std::optional<double> as_number(const ResultCell& cell) {
  const auto* level = std::get_if<std::string>(&cell);
  const std::optional<double> number =
      level != nullptr ? parse_number(*level, '.') : std::get<double>(cell);
  return level == nullptr ||
                 (number && std::abs(*number) < 0x1p53 && number_label(*number) == *level)
             ? number
             : std::nullopt;
}

// Through the reader that scores new rows, so any term has the value that it has in a prediction.
Design values_of_terms(const Model& model, const Settings& settings, std::size_t rows,
                       const std::vector<std::size_t>& terms) {
  Table table{"the curve", rows, {}};
  std::vector<std::vector<double>> numbers;
  for (const auto& [name, values] : settings) {
    const bool numeric = std::ranges::all_of(
        values, [](const ResultCell& cell) { return as_number(cell).has_value(); });
    Labels labels;
    std::vector<double>& cells = numbers.emplace_back();
    for (std::size_t row = 0; row < rows; ++row) {
      const ResultCell& value = values[row % values.size()];
      if (numeric) {
        cells.push_back(as_number(value).value_or(0));
      } else {
        labels.codes.push_back(static_cast<std::int32_t>(row % values.size()));
        labels.levels.insert(labels.levels.end(), row < values.size() ? 1 : 0,
                             std::get<std::string>(value));
      }
    }
    table.columns.push_back(numeric ? Column{name, Numbers{cells.data()}}
                                    : Column{name, std::move(labels)});
  }
  return read_terms(table, model.specification, model.schema, terms);
}

}  // namespace

// A term moves if it uses a column that is set, and its other columns must then be set too.
CurveGrid curve_grid(const Model& model, const CurveOptions& options,
                     const std::vector<Source>& sources) {
  const std::vector<TermOrigin> origins = TermOrigins(model).terms;
  std::set<std::string> names;
  for (const TermOrigin& origin : origins) {
    names.insert(origin.columns.begin(), origin.columns.end());
  }
  if (names.empty()) {
    throw InputError("the formula has no predictors, so there is no curve");
  }
  if (!names.contains(options.along)) {
    throw InputError(
        fmt::format("[[--along]] is {}, but must be a column that the formula's terms use: {:.200}",
                    quote(options.along), fmt::format("{}", fmt::join(names, ", "))));
  }
  const FormulaColumns columns(model, sources);
  refuse_idle_options(options, {.along_levels = !columns.levels(options.along).empty(),
                                .has_band = model.covariance_matrix.has_value()});
  CurveGrid grid{positions_along(options, columns), {}, {}};
  grid.along_levels = !columns.levels(options.along).empty();
  grid.has_own_ends = sources.empty() && !(options.lowest && options.highest) && !grid.along_levels;
  Settings settings{{options.along, grid.positions}};
  for (const std::string& text : options.at) {
    hold(text, names, columns, settings);
  }
  std::vector<std::size_t> moved;
  for (std::size_t known = 0; std::exchange(known, settings.size()) != settings.size();) {
    moved.clear();
    for (std::size_t term = 0; term < origins.size(); ++term) {
      const std::vector<std::string>& used = origins[term].columns;
      if (std::ranges::none_of(used,
                               [&](const std::string& name) { return settings.contains(name); })) {
        continue;
      }
      moved.push_back(term);
      for (const std::string& name : used) {
        if (!settings.contains(name)) {
          settings[name] = {columns.typical(name)};
        }
      }
    }
  }
  for (const auto& [name, values] : settings) {
    if (const auto* level = std::get_if<std::string>(values.data()); name != options.along) {
      grid.held.push_back(
          name + " = " +
          (level != nullptr ? *level : fmt::format("{:.10g}", std::get<double>(values[0]))));
    }
  }
  grid.has_means = moved.size() + (origins[0].columns.empty() ? 1 : 0) < origins.size();
  if (grid.has_means && model.diagnostics.term_means.empty()) {
    throw InputError(
        "the model does not know its terms' means, so hold each other column with [[--at]]");
  }
  const Design design = values_of_terms(model, settings, grid.positions.size(), moved);
  for (std::size_t row = 0; row < design.rows(); ++row) {
    std::vector<double>& terms = grid.terms.emplace_back(model.diagnostics.term_means);
    terms.resize(origins.size(), 1);
    for (std::size_t column = 0; column < moved.size(); ++column) {
      terms[moved[column]] = design.at(row, column);
    }
  }
  return grid;
}

}  // namespace wmlr
