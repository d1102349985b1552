// Who is in each class: any columns, averaged with the class probabilities as weights.
#include "analyse/questions/profiles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "analyse/questions/result_table.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

void refuse_mixed_types(const std::string& column) {
  throw InputError(
      fmt::format("column {} holds numbers at one site and text at another", quote(column)));
}

void require_few_levels(const std::string& column, std::size_t levels) {
  if (levels > kMaxDotLevels) {
    throw InputError(fmt::format("column {} has over {} levels, too many to compare the classes by",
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

// A number is always 0 or 1 if z (1 − z) sums to 0 in every class.
Matrix ProfileSums::cells() const {
  Matrix table(std::ssize(mass), origin ? 2 : std::ssize(levels));
  for (Index place = 0; const auto& [level, sums] : levels) {
    table.col(place++) = matrix_from(sums.data(), sums.size(), 1);
  }
  for (std::size_t j = 0; j < mass.size() && origin; ++j) {
    const double ones = first[j] + *origin * mass[j];
    const double squares = second[j] + *origin * (first[j] + ones);
    if (!(std::abs(ones - squares) <=
          1e-9 * std::min(mass[j], squares) + 1e-12 * mass[j] * std::abs(*origin))) {
      return {};
    }
    table.row(to_index(j)) << std::max(mass[j] - ones, 0.0), std::max(ones, 0.0);
  }
  return table;
}

void ProfileSums::add_rows(const std::string& name, const Misclassification& errors,
                           ResultTable& table) const {
  const auto by_class = [](const std::vector<double>& sums) -> Vector {
    return matrix_from(sums.data(), sums.size(), 1);
  };
  const Vector masses = by_class(mass);
  if (masses.sum() == 0) {
    throw InputError(
        fmt::format("no row has both a value of {} and a response to be classed by", quote(name)));
  }
  // Over all classes, and then in each.
  const auto line_of = [&](const Vector& sums, const Vector& of_classes) {
    Vector line(1 + sums.size());
    line << sums.sum() / masses.sum(), of_classes;
    return line;
  };
  const auto add_line = [&](const std::string& level, const char* statistic, const Vector& values) {
    std::vector<ResultCell> line{name, level, statistic};
    line.insert(line.end(), values.begin(), values.end());
    add_row(line, table);
  };
  const Matrix counts = cells();
  const Matrix shares = counts.size() > 0 ? errors.shares(counts) : Matrix();
  for (Index place = 0; const auto& level : levels) {
    add_line(level.first, "share", line_of(counts.col(place), shares.col(place)));
    ++place;
  }
  if (origin) {
    const auto means_of = [&](const Vector& sums) {
      return line_of(sums, errors.means(sums, masses));
    };
    const bool binary = counts.size() > 0;
    const Vector means = binary ? line_of(counts.col(1), shares.col(1)) : means_of(by_class(first));
    const Vector squares = binary ? means : means_of(by_class(second));
    // The correction can leave a variance under 0, which is then unknown.
    const Vector variances = squares - means.cwiseAbs2();
    add_line(dates ? "days since 1970" : "", "mean", means.array() + (binary ? 0 : *origin));
    add_line(dates ? "days" : "", "sd",
             (variances.array() >= -1e-9 * squares.array().abs())
                 .select(variances.cwiseMax(0).cwiseSqrt(), NAN));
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

bool is_in_model(const Model& model, const std::string& column) {
  const auto plan = make_plan(model.specification, model.schema.dot_columns);
  const auto planned = std::ranges::find(plan->columns, column, &PlannedColumn::name);
  return planned != plan->columns.end() && (planned->responds || planned->predicts);
}

ResultTable profile_table(const Model& model, const std::vector<std::string>& names,
                          const std::vector<ProfileSums>& sums,
                          const std::optional<Matrix>& overlap) {
  const std::size_t k = model.components.size();
  ResultTable table{"Class profiles",
                    {text_column("column", "Column"), text_column("level", "Level"),
                     text_column("statistic", "Statistic"), number_column("all", "All")}};
  add_class_columns(k, number_column("component", "Component"), table);
  const Misclassification none = Misclassification::none(k);
  const Misclassification errors = overlap ? Misclassification(*overlap) : none;
  const bool corrects = overlap && errors.can_be_undone();
  std::vector<std::string> outside;
  for (std::size_t place = 0; const PlainColumn& column : columns_to_profile(names)) {
    const bool needs = k > 1 && !is_in_model(model, column.name);
    sums[place++].add_rows(column.name, needs && corrects ? errors : none, table);
    outside.insert(outside.end(), needs ? 1 : 0, column.name);
  }
  std::string& note = table.notes.emplace_back("Weighted by class probability.");
  if (!outside.empty()) {
    note += fmt::format(
        fmt::runtime(
            corrects  ? " Corrected for errors of classification by the three-step method: {}."
            : overlap ? " Not corrected, since a class is empty or much like another: {}."
                      : " Not corrected, so the classes look more alike than they are: {}."),
        fmt::join(outside, ", "));
  }
  return with_class_names(table, class_names(model));
}

ReadOptions polling(const Observer& observer) {
  return {.poll = [&observer] {
    if (observer && !observer({"reading", 0, 0, std::nullopt})) {
      throw Interrupted();
    }
  }};
}

std::vector<PlainColumn> read_beside_model(const Source& source, std::vector<PlainColumn> columns,
                                           const ReadOptions& options) {
  std::error_code unknown;
  if (const File* file = std::get_if<File>(&source);
      file != nullptr && (file->path == "-" || std::filesystem::is_fifo(file->path, unknown))) {
    throw InputError("this reads its data twice, so it needs a file, not a pipe");
  }
  read_plain_columns(source, options, columns);
  return columns;
}

ResultTable class_profiles(const Model& model, const std::vector<Source>& sources,
                           const std::vector<std::string>& columns, const Observer& observer,
                           Correction correction) {
  if (sources.empty() || columns.empty()) {
    throw InputError("a profile needs data, and at least one column");
  }
  const ReadOptions options = polling(observer);
  const std::vector<PlainColumn> wanted = columns_to_profile(columns);
  const Index k = std::ssize(model.components);
  std::vector sums(wanted.size(), ProfileSums(to_size(k)));
  Matrix overlap = Matrix::Zero(k, k);
  for (const Source& source : sources) {
    const std::vector<PlainColumn> found = read_beside_model(source, wanted, options);
    const ClassedRows rows(rows_to_class(model, source, options), source, options);
    const std::vector<double> weights = rows.unit_weights();
    overlap += overlap_of(rows.by_unit(), matrix_from(weights.data() + 1, weights.size() - 1, 1));
    for (std::size_t place = 0; const PlainColumn& column : found) {
      ProfileSums& own = sums[place++];
      own.add(column, class_weights(column, rows));
      if (own.origin && !own.levels.empty()) {
        refuse_mixed_types(column.name);
      }
      require_few_levels(column.name, own.levels.size());
    }
  }
  return profile_table(model, columns, sums,
                       correction == Correction::kNone ? std::nullopt : std::optional(overlap));
}

}  // namespace wmlr
