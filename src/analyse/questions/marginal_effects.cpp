// How much the mean response changes with each column, on average over the rows.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analyse/questions/classed_units.hpp"
#include "analyse/questions/covariances.hpp"
#include "analyse/questions/delta_method.hpp"
#include "analyse/questions/profiles.hpp"
#include "analyse/questions/result_table.hpp"
#include "analyse/questions/term_origins.hpp"
#include "base/text.hpp"
#include "estimate/inference/student.hpp"
#include "model/formula/layout.hpp"
#include "wmlr/error.hpp"
#include "wmlr/predict.hpp"

namespace wmlr {
namespace {

// A slope is itself a finite difference, so a smaller nudge would leave only its rounding.
constexpr double kStepOfDerivatives = 1e-3;

// An error needs a prediction for each parameter, so it averages over no more rows than this.
constexpr std::size_t kMostRowsForErrors = 5000;

// The complete rows of the columns that predict, and their weights.
struct PredictorRows {
  std::vector<PlainColumn> columns;
  std::vector<double> weights;

  PredictorRows only(const std::vector<std::size_t>& rows) const {
    PredictorRows kept = *this;
    const auto keep = [&rows](std::vector<double>& values) {
      for (std::size_t place = 0; place < rows.size(); ++place) {
        values[place] = values[rows[place]];
      }
      values.resize(rows.size());
    };
    keep(kept.weights);
    for (PlainColumn& column : kept.columns) {
      keep(column.values);
    }
    return kept;
  }

  // With `changed` in place of the column of its name.
  Table table_with(const PlainColumn& changed) const {
    Table table{"the data", weights.size(), {}};
    for (const PlainColumn& stored : columns) {
      const PlainColumn& column = stored.name == changed.name ? changed : stored;
      Column& cells = table.columns.emplace_back(
          Column{column.name, Numbers{column.values.data()}, column.dates});
      if (column.categorical) {
        cells.cells = Labels{{column.values.begin(), column.values.end()}, column.levels};
      }
    }
    return table;
  }
};

PredictorRows read_predictors(const Model& model, const Layout& layout,
                              const std::vector<Source>& sources, const ReadOptions& options) {
  const Specification& roles = model.specification;
  std::vector<PlainColumn> wanted;
  for (const PlannedColumn& column : layout.plan->columns) {
    if (column.predicts && !column.responds) {
      wanted.push_back({column.name, !column.numeric && (column.factor ||
                                                         !layout.levels_in(column.name).empty())});
    }
  }
  PredictorRows rows{wanted, {}};
  for (const Source& source : sources) {
    const std::vector<PlainColumn> found = read_beside_model(source, wanted, options);
    std::vector<double> weights(found[0].values.size(), 1);
    for (const std::string& name :
         {roles.row_weights, roles.group_weights, roles.sampling_weights}) {
      if (!name.empty()) {
        std::ranges::transform(weights, read_beside_model(source, {{name}}, options)[0].values,
                               weights.begin(), std::multiplies());
      }
    }
    rows.weights.insert(rows.weights.end(), weights.begin(), weights.end());
    for (std::size_t place = 0; place < found.size(); ++place) {
      append_values(found[place], rows.columns[place]);
    }
  }
  std::vector<std::size_t> complete;
  for (std::size_t row = 0; row < rows.weights.size(); ++row) {
    if (rows.weights[row] > 0 &&
        std::ranges::none_of(rows.columns, [row](const PlainColumn& column) {
          return std::isnan(column.values[row]);
        })) {
      complete.push_back(row);
    }
  }
  if (complete.empty()) {
    throw InputError("no row of the data has all the model's predictors");
  }
  return rows.only(complete);
}

// A change in one column: from one level to another in every row, or else a small step each way.
struct Change {
  std::size_t column;
  std::string name;
  std::vector<std::string> levels = {};
  std::optional<double> step = {};  // Without either, it is from 0 to 1.

  // A step is never large beside the value, so that a logarithm stays defined.
  PlainColumn applied(PlainColumn to, bool after) const {
    to.levels = levels;
    for (double& value : to.values) {
      const double own =
          value == 0 ? step.value_or(0) : std::min(step.value_or(0), 1e-5 * std::abs(value));
      value = step ? value + (after ? own : value == 0 ? 0 : -own) : after ? 1 : 0;
    }
    return to;
  }
};

std::vector<Change> changes_in(const PredictorRows& rows, std::size_t place, const Layout& layout) {
  const PlainColumn& column = rows.columns[place];
  if (!column.categorical) {
    if (std::ranges::all_of(column.values, [](double x) { return x == 0 || x == 1; })) {
      return {{place, "0 to 1"}};
    }
    const auto [least, most] = std::ranges::minmax(column.values);
    return {{place, "slope", {}, 1e-5 * (most > least ? most - least : 1)}};
  }
  std::vector<std::string> levels = layout.levels_in(column.name);
  if (levels.empty()) {
    sort_levels(levels = column.levels);
  }
  std::vector<Change> changes;
  for (const std::string& level : std::span(levels).subspan(1)) {
    changes.push_back({place, levels[0] + " to " + level, {levels[0], level}});
  }
  return changes;
}

// For each change: the mixture's effect, and then each class's. A class's is over the rows as the
// class formula weighs them, and the mixture's includes the rows' moving between classes.
std::vector<double> average_effects(const Model& model, const PredictorRows& rows,
                                    const std::vector<Change>& changes, const Observer& observer) {
  const std::size_t k = model.components.size();
  const auto predicted = [&](const PlainColumn& column) {
    return predict(model, rows.table_with(column), {}, observer);
  };
  const std::vector<double> priors = predicted({}).priors;
  std::vector<double> effects;
  for (const Change& change : changes) {
    const PlainColumn from = change.applied(rows.columns[change.column], false);
    const PlainColumn to = change.applied(rows.columns[change.column], true);
    const Prediction before = predicted(from);
    const Prediction after = predicted(to);
    std::vector<double> sums(1 + k);
    std::vector<double> mass(1 + k);
    for (std::size_t row = 0; row < rows.weights.size(); ++row) {
      const double rate = rows.weights[row] / (to.values[row] - from.values[row]);
      mass[0] += rows.weights[row];
      for (std::size_t j = 0, at = row * k; j < k; ++j, ++at) {
        sums[0] += rate * (after.priors[at] * after.component_means[at] -
                           before.priors[at] * before.component_means[at]);
        sums[1 + j] += rate * priors[at] * (after.component_means[at] - before.component_means[at]);
        mass[1 + j] += rows.weights[row] * priors[at];
      }
    }
    std::ranges::transform(sums, mass, std::back_inserter(effects), std::divides());
  }
  return effects;
}

// Those of the coefficients of the class with this number or, for 0, of all the classes.
std::optional<double> degrees_of_lines(const Model& model, std::size_t number) {
  DegreesOfSum sum;
  for (const Parameter& one : parameters_of(model)) {
    if (one.kind == "coefficient" && one.interval && (number == 0 || number == one.component + 1)) {
      sum.add(model.components[one.component].weight, one.interval->degrees.value_or(HUGE_VAL));
    }
  }
  return sum.value();
}

}  // namespace

ResultTable marginal_effects(const Model& model, const std::vector<Source>& sources,
                             const std::vector<std::string>& columns, const Observer& observer) {
  const TermOrigins origins(model);
  std::set<std::string> names;
  const auto add_columns = [&names](const std::vector<TermOrigin>& terms) {
    for (const TermOrigin& origin : terms) {
      names.insert(origin.columns.begin(), origin.columns.end());
    }
  };
  add_columns(origins.terms);
  add_columns(origins.class_terms);
  for (const auto& [parameter, terms] : origins.parameter_terms) {
    add_columns(terms);
  }
  for (const std::string& column : columns) {
    if (!names.contains(column)) {
      throw InputError(quote(column) + " is not a column that the model's terms use");
    }
  }
  if (names.empty()) {
    throw InputError("the model has no predictors");
  }
  const auto layout = make_layout(model.specification, model.schema);
  const PredictorRows rows = read_predictors(model, *layout, sources, polling(observer));
  std::vector<Change> changes;
  for (std::size_t place = 0; place < rows.columns.size(); ++place) {
    const std::string& name = rows.columns[place].name;
    if (columns.empty() ? names.contains(name) : std::ranges::count(columns, name) > 0) {
      std::ranges::move(changes_in(rows, place, *layout), std::back_inserter(changes));
    }
  }
  const std::size_t count = rows.weights.size();
  std::vector<std::size_t> spread(std::min(count, kMostRowsForErrors));
  for (std::size_t place = 0; place < spread.size(); ++place) {
    spread[place] = place * count / spread.size();
  }
  const PredictorRows few = rows.only(spread);
  const std::vector<double> effects = average_effects(model, rows, changes, observer);
  const std::vector<double> errors = delta_errors(
      model, [&](const Model& moved) { return average_effects(moved, few, changes, observer); },
      kStepOfDerivatives);

  ResultTable table{
      "Average marginal effects on " + model.response,
      {text_column("column", "Column"), text_column("change", "Change"),
       text_column("component", "Component"), number_column("estimate", "Effect"),
       number_column("std_error", "Std. error"), number_column("lower", "Lower"),
       number_column("upper", "Upper"), number_column("p_value", "p-value", Digits::kPValue)},
      {fmt::format("The change in the mean response, averaged over {} rows, with {:g}% intervals "
                   "by the delta method.",
                   count, 100 * model.level)}};
  if (!model.random_terms.empty()) {
    table.notes.emplace_back("They are those of a group whose random effects are 0.");
  }
  const std::vector<std::string> named = class_names(model);
  const std::size_t width = 1 + model.components.size();
  for (std::size_t at = 0; at < effects.size(); ++at) {
    const Change& change = changes[at / width];
    const std::size_t component = at % width;
    const auto [error, lower, upper, degrees] =
        wald_interval(effects[at], errors[at], model.level, degrees_of_lines(model, component));
    if (component == 0 || (width > 2 && component <= model.criteria.k)) {
      add_row({rows.columns[change.column].name, change.name,
               component == 0  ? "all"
               : named.empty() ? std::to_string(component)
                               : named[component - 1],
               effects[at], error, lower, upper, wald_p_value(effects[at], error, degrees)},
              table);
    }
  }
  return table;
}

}  // namespace wmlr
