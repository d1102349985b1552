#include "analyse/predict/per_trial.hpp"

#include <algorithm>
#include <cmath>

#include "analyse/predict/scored_rows.hpp"
#include "model/formula/plan.hpp"

namespace wmlr {

Prediction predict_per_trial(Model model, Table table, const PredictOptions& options,
                             const Observer& observer) {
  if (trials_name(model.specification).empty()) {
    return predict(model, table, options, observer);
  }
  std::vector<double> successes(table.rows, NAN);
  std::vector<double> trials(table.rows, 1);
  std::vector<bool> has_trials(table.rows);
  const ScoredRows rows(model, table, {});
  for (std::size_t row = 0; row < rows.first_row(rows.units()); ++row) {
    if (const double count = rows.class_at_row(row, 0).law.trials; count > 0) {
      successes[rows.source_row(row)] = rows.response(row);
      trials[rows.source_row(row)] = count;
      has_trials[rows.source_row(row)] = true;
    }
  }

  // The formula may compute both counts, so the model reads them from new columns instead.
  const auto add_column = [&](std::string name, const std::vector<double>& values) {
    while (std::ranges::count(table.columns, name, &Column::name) > 0) {
      name += '_';
    }
    table.columns.push_back({name, Numbers{values.data()}});
    return name;
  };
  Specification& specification = model.specification;
  Tokens tokens(specification.formula, "the formula");
  parse_response(tokens);
  model.response = add_column("counted_successes", successes);
  specification.formula =
      model.response + " ~ " + specification.formula.substr(tokens.peek().offset);
  specification.trials = add_column("counted_trials", trials);

  Prediction result = predict(model, table, options, observer);
  for (std::size_t row = 0; row < result.rows; ++row) {
    result.mean[row] /= trials[row];
    for (std::size_t j = 0; j < result.k; ++j) {
      result.component_means[row * result.k + j] /= trials[row];
    }
    if (options.level) {
      result.lower[row] /= has_trials[row] ? trials[row] : NAN;
      result.upper[row] /= has_trials[row] ? trials[row] : NAN;
    }
  }
  return result;
}

}  // namespace wmlr
