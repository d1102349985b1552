#include "analyse/questions/classed_units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analyse/questions/profiles.hpp"
#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

std::vector<double> values_by_unit(const PlainColumn& column, const ClassedRows& rows) {
  std::vector<double> values(rows.units(), NAN);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double value = column.values[row];
    if (rows.unit(row) == ClassedRows::kUnclassed || std::isnan(value)) {
      continue;
    }
    if (const double seen = std::exchange(values[rows.unit(row)], value);
        !std::isnan(seen) && seen != value) {
      throw InputError(
          fmt::format("a class belongs to a whole group, but the column {} varies within one, at "
                      "row {}; give each group one value, such as its first or its last",
                      quote(column.name), row + 1));
    }
  }
  return {values.begin() + 1, values.end()};
}

void append_values(const PlainColumn& more, PlainColumn& all) {
  const auto has_values = [](const PlainColumn& column) {
    return std::ranges::any_of(column.values, [](double value) { return !std::isnan(value); });
  };
  if (has_values(more)) {
    if (more.categorical != all.categorical && has_values(all)) {
      refuse_mixed_types(all.name);
    }
    all.categorical = more.categorical;
    all.dates = more.dates;
  }
  std::map<std::string, std::size_t> places;
  for (const std::string& level : all.levels) {
    places.emplace(level, places.size());
  }
  for (double value : more.values) {
    if (more.categorical && !std::isnan(value)) {
      const auto [entry, is_new] =
          places.emplace(more.levels[static_cast<std::size_t>(value)], places.size());
      all.levels.insert(all.levels.end(), is_new ? 1 : 0, entry->first);
      value = static_cast<double>(entry->second);
    }
    all.values.push_back(value);
  }
}

void sort_levels(std::vector<std::string>& levels) {
  const auto number = [](const std::string& level) { return parse_number(level, '.'); };
  std::ranges::sort(levels);
  if (std::ranges::all_of(levels, [&](const auto& level) { return number(level).has_value(); })) {
    std::ranges::stable_sort(levels, {}, number);
  }
}

ClassedUnits::ClassedUnits(const Model& model, const std::vector<Source>& sources,
                           std::vector<PlainColumn> wanted, const ReadOptions& options)
    : columns(std::move(wanted)), model_(model), options_(options) {
  const std::vector<PlainColumn> asked = columns;
  std::vector<double> of_units;
  for (const Source& source : sources) {
    std::vector<PlainColumn> found = read_beside_model(source, asked, options);
    sites_.push_back(std::make_unique<ScoredRows>(rows_to_class(model, source, options)));
    const ClassedRows rows(*sites_.back(), source, options);
    const std::vector<double> own = rows.unit_weights();
    of_units.insert(of_units.end(), own.begin() + 1, own.end());
    for (std::size_t place = 0; place < columns.size(); ++place) {
      found[place].values = values_by_unit(found[place], rows);
      append_values(found[place], columns[place]);
    }
  }
  for (PlainColumn& column : columns) {
    require_few_levels(column.name, column.levels.size());
    PlainColumn sorted{column.name, column.categorical, {}, column.levels};
    sort_levels(sorted.levels);
    append_values(column, sorted);
    column = std::move(sorted);
  }
  weights = matrix_from(of_units.data(), of_units.size(), 1);
  if (!model.specification.sampling_weights.empty() && weights.sum() > 0) {
    weights *= static_cast<double>((weights.array() > 0).count()) / weights.sum();
  }
  probabilities = under(model).probabilities;
}

ClassedUnits::Classes ClassedUnits::under(const Model& other) {
  Classes all{Matrix(weights.size(), std::ssize(other.components)), Vector(weights.size())};
  for (Index first = 0; std::unique_ptr<ScoredRows> & site : sites_) {
    options_.poll();
    site = std::make_unique<ScoredRows>(other, std::move(*site));
    const ClassedRows rows(*site);
    const Index count = to_index(rows.units() - 1);
    all.probabilities.middleRows(first, count) = rows.by_unit();
    all.log_likelihoods.segment(first, count) = rows.log_likelihoods();
    first += count;
  }
  return all;
}

}  // namespace wmlr
