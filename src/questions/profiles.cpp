// Who is in each class: any columns, averaged with the class probabilities as weights.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>
#include <span>

#include "design/limits.hpp"
#include "questions/result_table.hpp"
#include "support/text.hpp"
#include "table/plain_columns.hpp"
#include "wmlr/error.hpp"
#include "wmlr/predict.hpp"

namespace wmlr {
namespace {

// One site's rows, as the model classes them.
class ClassedRows {
 public:
  ClassedRows(const Model& model, const Source& source, const Observer& observer) {
    const Specification& roles = model.specification;
    PredictOptions options{.mark = true};
    options.keep.assign(roles.group.empty() ? 0 : 1, roles.group);
    prediction_ = predict(model, source, options, observer);
    const bool grouped = !roles.group.empty() || roles.group_scope == GroupScope::kWholeSite;
    const auto weights_in = [&](const std::string& name) {
      std::vector<PlainColumn> column{{name}};
      if (name.empty()) {
        return std::vector<double>(prediction_.rows, 1);
      }
      read_plain_columns(source, {}, column);
      return column[0].values;
    };
    within_ = weights_in(grouped ? roles.row_weights : "");
    weights_ =
        weights_in(roles.sampling_weights + (grouped ? roles.group_weights : roles.row_weights));
    const std::size_t labels = roles.group.empty() ? 0 : prediction_.kept[0].cells.levels.size();
    for (std::size_t row = 0; row < prediction_.rows; ++row) {
      const std::int32_t label = !roles.group.empty() ? prediction_.kept[0].cells.codes[row]
                                 : grouped            ? 0
                                                      : -1;
      unit_.push_back(label >= 0 ? static_cast<std::size_t>(label) : labels + row);
    }
    units_ = labels + prediction_.rows;
  }

  std::span<const double> probabilities(std::size_t row) const {
    return {&prediction_.probabilities[row * prediction_.k], prediction_.k};
  }

  // A group's weight is shared among its rows that have a value. A row that was classed without any
  // response says nothing of its class, and has none.
  std::vector<double> weights_for(const std::vector<double>& values) const {
    std::vector<double> weights(prediction_.rows);
    std::vector<double> of_unit(units_);
    for (std::size_t row = 0; row < weights.size(); ++row) {
      if (prediction_.responses[row] > 0 &&
          !std::isnan(values[row] + within_[row] + weights_[row])) {
        of_unit[unit_[row]] += weights[row] = within_[row];
      }
    }
    for (std::size_t row = 0; row < weights.size(); ++row) {
      weights[row] = weights[row] > 0 ? weights[row] * weights_[row] / of_unit[unit_[row]] : 0;
    }
    return weights;
  }

 private:
  Prediction prediction_;
  std::vector<double> weights_;  // Of each row's unit.
  std::vector<double> within_;   // Of each row in its group.
  std::vector<std::size_t> unit_;
  std::size_t units_ = 0;
};

// Each sum has an entry for each class.
class ProfileSums {
 public:
  explicit ProfileSums(std::size_t k) : mass_(k), first_(k), second_(k) {}

  void add(const PlainColumn& column, const ClassedRows& rows) {
    const std::vector<double> weights = rows.weights_for(column.values);
    for (std::size_t row = 0; row < weights.size(); ++row) {
      if (weights[row] > 0) {
        add_value(column, column.values[row], weights[row], rows.probabilities(row));
      }
    }
    if (origin_ && !levels_.empty()) {
      throw InputError(fmt::format("column {} holds numbers at one site and text at another",
                                   quote(column.name)));
    }
    if (levels_.size() > kMaxDotLevels) {
      throw InputError(fmt::format("column {} has over {} levels, too many for a profile",
                                   quote(column.name), kMaxDotLevels));
    }
  }

  void add_rows(const std::string& name, ResultTable& table) const {
    if (!origin_ && levels_.empty()) {
      throw InputError(fmt::format("no row has both a value of {} and a response to be classed by",
                                   quote(name)));
    }
    const auto add_line = [&](const std::string& level, const char* statistic,
                              const std::vector<double>& values) {
      std::vector<ResultCell> cells{name, level, statistic};
      cells.insert(cells.end(), values.begin(), values.end());
      add_row(cells, table);
    };
    for (const auto& [level, sums] : levels_) {
      add_line(level, "share", means_of(sums));
    }
    if (origin_) {
      std::vector<double> means = means_of(first_);
      std::vector<double> deviations = means_of(second_);
      for (std::size_t j = 0; j < means.size(); ++j) {
        deviations[j] = std::sqrt(std::max(deviations[j] - means[j] * means[j], 0.0));
        means[j] += *origin_;
      }
      add_line(dates_ ? "days since 1970" : "", "mean", means);
      add_line(dates_ ? "days" : "", "sd", deviations);
    }
  }

 private:
  void add_value(const PlainColumn& column, double value, double weight,
                 std::span<const double> probabilities) {
    const auto add_to = [&](std::vector<double>& sums, double factor) {
      sums.resize(probabilities.size());
      for (std::size_t j = 0; j < sums.size(); ++j) {
        sums[j] += weight * probabilities[j] * factor;
      }
    };
    add_to(mass_, 1);
    dates_ = column.dates;
    if (column.categorical) {
      add_to(levels_[column.levels[static_cast<std::size_t>(value)]], 1);
      return;
    }
    origin_ = origin_.value_or(value);
    add_to(first_, value - *origin_);
    add_to(second_, std::pow(value - *origin_, 2));
  }

  // Over all classes, and then in each.
  std::vector<double> means_of(const std::vector<double>& sums) const {
    std::vector<double> means{std::reduce(sums.begin(), sums.end()) /
                              std::reduce(mass_.begin(), mass_.end())};
    std::ranges::transform(sums, mass_, std::back_inserter(means), std::divides());
    return means;
  }

  std::optional<double> origin_;  // The first number, so that a large mean costs no digits.
  bool dates_ = false;
  std::vector<double> mass_;
  std::vector<double> first_;
  std::vector<double> second_;
  std::map<std::string, std::vector<double>> levels_;
};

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

}  // namespace

ResultTable class_profiles(const Model& model, const std::vector<Source>& sources,
                           const std::vector<std::string>& columns, const Observer& observer) {
  if (sources.empty() || columns.empty()) {
    throw InputError("a profile needs data, and at least one column");
  }
  const std::vector<PlainColumn> wanted = columns_to_profile(columns);
  std::vector sums(wanted.size(), ProfileSums(model.components.size()));
  for (const Source& source : sources) {
    std::error_code unknown;
    if (const File* file = std::get_if<File>(&source);
        file != nullptr && (file->path == "-" || std::filesystem::is_fifo(file->path, unknown))) {
      throw InputError("a profile reads its data twice, so it needs a file, not a pipe");
    }
    std::vector<PlainColumn> found = wanted;
    read_plain_columns(source, {}, found);
    const ClassedRows rows(model, source, observer);
    for (std::size_t column = 0; column < found.size(); ++column) {
      sums[column].add(found[column], rows);
    }
  }
  ResultTable table{"Class profiles",
                    {text_column("column", "Column"), text_column("level", "Level"),
                     text_column("statistic", "Statistic"), number_column("all", "All")},
                    {"Weighted by class probability. Where classes overlap, those of a column "
                     "outside the model look more alike than they are."}};
  add_class_columns(model.components.size(), number_column("component", "Component"), table);
  for (std::size_t column = 0; column < wanted.size(); ++column) {
    sums[column].add_rows(wanted[column].name, table);
  }
  return table;
}

}  // namespace wmlr
