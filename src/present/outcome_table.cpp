// An outcome of the classes as a table, and as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "analyse/questions/result_table.hpp"
#include "present/tables.hpp"
#include "wmlr/three_step.hpp"

namespace wmlr {

ResultTable table_of(const ClassOutcome& outcome) {
  const OutcomeOptions& options = outcome.options;
  const bool levels = !outcome.lines[0].level.empty();
  ResultTable table{
      options.column + " in each class" +
          (options.adjust.empty()
               ? ""
               : fmt::format(", adjusted for {}", fmt::join(options.adjust, ", "))),
      {text_column("level", "Level"), number_column("component", "Component", Digits::kAll),
       number_column("mean", levels ? "Share" : "Mean"), number_column("std_error", "Std. error"),
       number_column("lower", "Lower"), number_column("upper", "Upper"),
       number_column("uncorrected", "Uncorrected")}};
  for (const OutcomeMeans& line : outcome.lines) {
    for (std::size_t j = 0; j < line.means.size(); ++j) {
      const auto [error, lower, upper, degrees] = line.intervals[j];
      add_row({line.level, static_cast<double>(j + 1), line.means[j], error, lower, upper,
               line.uncorrected[j]},
              table);
    }
  }
  table.columns.erase(table.columns.begin(), table.columns.begin() + (levels ? 0 : 1));
  table.notes.push_back(fmt::format("That all classes are alike: chi-square {:.2f} on {} df, {}.",
                                    outcome.statistic, outcome.df,
                                    report::p_clause(outcome.p_value)));
  std::vector<std::string> pairs;
  for (const auto& [first, second, p_value] : outcome.pairs) {
    pairs.push_back(fmt::format("{} and {}, {}", first, second, report::p_clause(p_value)));
  }
  if (pairs.size() > 1) {
    table.notes.push_back(fmt::format("That two are alike: {}.", fmt::join(pairs, "; ")));
  }
  table.notes.push_back(
      fmt::format("Corrected for errors of classification by the three-step {} method, from {:.0f} "
                  "rows or groups.",
                  options.method == ThreeStep::kMl ? "ML" : "BCH", outcome.observations));
  table.notes.insert(table.notes.end(), outcome.notes.begin(), outcome.notes.end());
  return with_class_names(table, outcome.names);
}

std::string to_json(const ClassOutcome& outcome) {
  using Json = nlohmann::ordered_json;
  // An entry for each class. With several lines, it is a list of them.
  const auto by_class = [&](const auto& value_of) {
    Json all = Json::array();
    for (std::size_t j = 0; j < outcome.lines[0].means.size(); ++j) {
      Json own = Json::array();
      for (const OutcomeMeans& line : outcome.lines) {
        own.push_back(value_of(line, j));
      }
      all.push_back(own.size() == 1 ? own[0] : own);
    }
    return all;
  };
  const auto of_interval = [&](double ErrorInterval::*part) {
    return by_class(
        [part](const OutcomeMeans& line, std::size_t j) { return line.intervals[j].*part; });
  };
  Json levels = Json::array();
  for (const OutcomeMeans& line : outcome.lines) {
    levels.insert(levels.end(), line.level.empty() ? 0 : 1, line.level);
  }
  Json pairs = Json::array();
  for (const auto& [first, second, p_value] : outcome.pairs) {
    pairs.push_back({{"first", first}, {"second", second}, {"p_value", p_value}});
  }
  const Json fields{
      {"column", outcome.options.column},
      {"levels", levels},
      {"adjust", outcome.options.adjust},
      {"method", outcome.options.method == ThreeStep::kMl ? "ml" : "bch"},
      {"observations", outcome.observations},
      {"means", by_class([](const OutcomeMeans& line, std::size_t j) { return line.means[j]; })},
      {"std_errors", of_interval(&ErrorInterval::std_error)},
      {"lower", of_interval(&ErrorInterval::lower)},
      {"upper", of_interval(&ErrorInterval::upper)},
      {"uncorrected",
       by_class([](const OutcomeMeans& line, std::size_t j) { return line.uncorrected[j]; })},
      {"statistic", outcome.statistic},
      {"df", outcome.df},
      {"p_value", outcome.p_value},
      {"pairs", pairs},
      {"notes", outcome.notes}};
  return fields.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace wmlr
