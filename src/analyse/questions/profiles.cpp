// Who is in each class: any columns, averaged with the class probabilities as weights.
#include "analyse/questions/profiles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "analyse/questions/result_table.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

void refuse_mixed_types(const std::string& column) {
  throw InputError(
      fmt::format("column {} holds numbers at one site and text at another", quote(column)));
}

void require_few_levels(const std::string& column, std::size_t levels) {
  if (levels > kMaxDotLevels) {
    throw InputError(fmt::format("column {} has over {} levels, too many for a profile",
                                 quote(column), kMaxDotLevels));
  }
}

ClassWeights class_weights(const PlainColumn& column, const ClassedRows& rows) {
  ClassWeights weights(rows.classes(), rows.weights_for(column.values));
  for (std::size_t j = 0; j < weights.size(); ++j) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      weights[j][row] *= rows.probabilities(row)[j];
    }
  }
  return weights;
}

void ProfileSums::add(const PlainColumn& column, const ClassWeights& weights) {
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    if (std::ranges::all_of(weights, [row](const auto& of_class) { return of_class[row] == 0; })) {
      continue;
    }
    const auto add_to = [&](std::vector<double>& sums, double factor) {
      sums.resize(weights.size());
      for (std::size_t j = 0; j < sums.size(); ++j) {
        sums[j] += weights[j][row] * factor;
      }
    };
    const double value = column.values[row];
    add_to(mass, 1);
    dates = column.dates;
    if (column.categorical) {
      add_to(levels[column.levels[static_cast<std::size_t>(value)]], 1);
      continue;
    }
    origin = origin.value_or(value);
    add_to(first, value - *origin);
    add_to(second, std::pow(value - *origin, 2));
  }
}

void ProfileSums::add_rows(const std::string& name, ResultTable& table) const {
  if (std::reduce(mass.begin(), mass.end()) == 0) {
    throw InputError(
        fmt::format("no row has both a value of {} and a response to be classed by", quote(name)));
  }
  // Over all classes, and then in each.
  const auto means_of = [this](const std::vector<double>& sums) {
    std::vector<double> means{std::reduce(sums.begin(), sums.end()) /
                              std::reduce(mass.begin(), mass.end())};
    std::ranges::transform(sums, mass, std::back_inserter(means), std::divides());
    return means;
  };
  const auto add_line = [&](const std::string& level, const char* statistic,
                            const std::vector<double>& values) {
    std::vector<ResultCell> cells{name, level, statistic};
    cells.insert(cells.end(), values.begin(), values.end());
    add_row(cells, table);
  };
  for (const auto& [level, sums] : levels) {
    add_line(level, "share", means_of(sums));
  }
  if (origin) {
    std::vector<double> means = means_of(first);
    std::vector<double> deviations = means_of(second);
    for (std::size_t j = 0; j < means.size(); ++j) {
      deviations[j] = std::sqrt(std::max(deviations[j] - means[j] * means[j], 0.0));
      means[j] += *origin;
    }
    add_line(dates ? "days since 1970" : "", "mean", means);
    add_line(dates ? "days" : "", "sd", deviations);
  }
}

std::vector<PlainColumn> columns_to_profile(const std::vector<std::string>& names) {
  constexpr std::string_view kFactor = "factor(";
  std::vector<PlainColumn> columns;
  for (const std::string& name : names) {
    const bool levels = name.starts_with(kFactor) && name.ends_with(')');
    columns.push_back(
        {levels ? name.substr(kFactor.size(), name.size() - kFactor.size() - 1) : name, levels});
    if (std::ranges::count(columns, columns.back().name, &PlainColumn::name) > 1) {
      throw InputError("the profile names the column " + quote(columns.back().name) + " twice");
    }
  }
  return columns;
}

ResultTable profile_table(std::size_t classes) {
  ResultTable table{"Class profiles",
                    {text_column("column", "Column"), text_column("level", "Level"),
                     text_column("statistic", "Statistic"), number_column("all", "All")},
                    {"Weighted by class probability. Where classes overlap, those of a column "
                     "outside the model look more alike than they are."}};
  add_class_columns(classes, number_column("component", "Component"), table);
  return table;
}

ResultTable class_profiles(const Model& model, const std::vector<Source>& sources,
                           const std::vector<std::string>& columns, const Observer& observer) {
  if (sources.empty() || columns.empty()) {
    throw InputError("a profile needs data, and at least one column");
  }
  const ReadOptions options{.poll = [&observer] {
    if (observer && !observer({"reading", 0, 0, std::nullopt})) {
      throw Interrupted();
    }
  }};
  const std::vector<PlainColumn> wanted = columns_to_profile(columns);
  std::vector sums(wanted.size(), ProfileSums(model.components.size()));
  for (const Source& source : sources) {
    std::error_code unknown;
    if (const File* file = std::get_if<File>(&source);
        file != nullptr && (file->path == "-" || std::filesystem::is_fifo(file->path, unknown))) {
      throw InputError("a profile reads its data twice, so it needs a file, not a pipe");
    }
    std::vector<PlainColumn> found = wanted;
    read_plain_columns(source, options, found);
    const ClassedRows rows(model, source, options);
    for (std::size_t place = 0; const PlainColumn& column : found) {
      ProfileSums& own = sums[place++];
      own.add(column, class_weights(column, rows));
      if (own.origin && !own.levels.empty()) {
        refuse_mixed_types(column.name);
      }
      require_few_levels(column.name, own.levels.size());
    }
  }
  ResultTable table = profile_table(model.components.size());
  for (std::size_t column = 0; column < wanted.size(); ++column) {
    sums[column].add_rows(wanted[column].name, table);
  }
  return table;
}

}  // namespace wmlr
