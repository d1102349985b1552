#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analyse/predict/response_scale.hpp"
#include "analyse/questions/class_means.hpp"
#include "analyse/questions/grid.hpp"
#include "analyse/questions/profiles.hpp"
#include "model/file/check.hpp"
#include "model/formula/plan.hpp"
#include "model/options/options.hpp"
#include "wmlr/error.hpp"
#include "wmlr/predict.hpp"

namespace wmlr {
namespace {

std::vector<std::string> curve_notes(const Model& model, const CurveGrid& grid,
                                     const ClassMeans& means) {
  std::vector<std::string> held = grid.held;
  if (!offset_name(model.specification).empty()) {
    held.emplace_back("the offset at 0");
  }
  if (!trials_name(model.specification).empty()) {
    held.emplace_back("the trials at 1");
  }
  if (!model.random_terms.empty()) {
    held.emplace_back("random effects at 0");
  }
  for (const std::string& name : means.held()) {
    held.push_back(name + " at the mean of its terms");
  }
  if (grid.has_means) {
    held.emplace_back("the other terms at their means");
  }
  std::vector<std::string> notes;
  if (!held.empty()) {
    notes.push_back(fmt::format("Held: {}.", fmt::join(held, "; ")));
  }
  if (grid.has_own_ends) {
    notes.emplace_back(
        "Without the data, an end is a spline's boundary or 2 standard deviations from the mean, "
        "where there may be no rows.");
  }
  return notes;
}

// The options with the ends that the user left open, for each class: those of the rows that are
// likeliest of it. Data that lacks the response or a predictor leaves them open.
std::vector<CurveOptions> within_each_class(const Model& model, const CurveOptions& options,
                                            const std::vector<Source>& sources) try {
  std::vector<std::pair<double, double>> ranges(model.components.size(), {HUGE_VAL, -HUGE_VAL});
  for (const Source& source : sources) {
    const std::vector<double> along = read_beside_model(source, {{options.along}}, {})[0].values;
    const Prediction classed = predict(model, source);
    for (std::size_t row = 0; row < along.size(); ++row) {
      if (classed.component[row] >= 0 && !std::isnan(classed.log_likelihood[row])) {
        auto& [lowest, highest] = ranges[static_cast<std::size_t>(classed.component[row])];
        lowest = std::min(lowest, along[row]);
        highest = std::max(highest, along[row]);
      }
    }
  }
  std::vector<CurveOptions> of_class(ranges.size(), options);
  for (std::size_t j = 0; j < ranges.size(); ++j) {
    const double lowest = options.lowest.value_or(ranges[j].first);
    const double highest = options.highest.value_or(ranges[j].second);
    if (lowest <= highest) {
      of_class[j].lowest = lowest;
      of_class[j].highest = highest;
    }
  }
  return of_class;
} catch (const InputError&) {
  return {};
}

}  // namespace

ResultTable class_curves(const Model& model, const CurveOptions& options,
                         const std::vector<Source>& sources) {
  check_model(model, "the model");
  if (response_index(model, options.response) > 0) {
    return class_curves(with_response_first(model, options.response), options, sources);
  }
  for (CurveOptions checked = options; const Option& option : options_of(checked)) {
    if (option.check) {
      option.check();
    }
  }
  const Model first = response_model(model, 0);
  CurveGrid grid = curve_grid(first, options, sources);
  const double level = options.level.value_or(model.level);
  if (const std::optional<Message> lack = lack_of_mean(model, options.original_scale)) {
    throw InputError(fmt::format(
        "[[--original-scale]] gives no curve, because with [[--family {}]] '{}' may have no mean",
        lack->detail, lack->terms[0]));
  }
  const ClassMeans means(model, law_to_report(model, options.original_scale));
  ResultTable table{
      fmt::format("Each class's mean of {} along {}", name_to_report(model, options.original_scale),
                  options.along),
      {number_column("component", "Component", Digits::kAll), number_column("mean", "Mean"),
       number_column("lower", "Lower"), number_column("upper", "Upper")},
      curve_notes(model, grid, means)};
  const bool clashes = std::ranges::count(table.columns, options.along, &ResultColumn::name) > 0;
  const std::string name = (clashes ? "data_" : "") + options.along;
  table.columns.insert(table.columns.begin() + 1,
                       std::holds_alternative<double>(grid.positions[0])
                           ? number_column(name, options.along, Digits::kAll)
                           : text_column(name, options.along));
  table.notes.push_back(
      Covariances::of(model)
          ? fmt::format("The band is a {:g}% confidence interval at each point.", 100 * level)
          : "The model has no covariance matrix, so there is no band.");
  const bool open = !grid.along_levels && !(options.lowest && options.highest) && !sources.empty();
  const std::vector<CurveOptions> of_class = open && model.components.size() > 1
                                                 ? within_each_class(model, options, sources)
                                                 : std::vector<CurveOptions>();
  for (std::size_t j = 0; j < model.criteria.k; ++j) {
    if (!of_class.empty()) {
      grid = curve_grid(first, of_class[j], sources);
    }
    for (std::size_t point = 0; point < grid.positions.size(); ++point) {
      const std::vector<double>& terms = grid.terms[point];
      const auto [lower, upper] = means.band(j, terms, level);
      add_row({static_cast<double>(j + 1), grid.positions[point], means.at(j, terms), lower, upper},
              table);
    }
  }
  return with_class_names(table, class_names(model));
}

}  // namespace wmlr
