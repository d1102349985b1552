#include "analyse/questions/trajectories.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyse/questions/date_text.hpp"
#include "analyse/questions/profiles.hpp"
#include "analyse/questions/result_table.hpp"
#include "base/text.hpp"
#include "model/families/recorded.hpp"
#include "model/options/options.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Over all the groups of a class. Their random effects shift η by a normal amount, and beyond the
// identity link that moves the mean. The trapezoid rule is all but exact for such an integral.
double mean_over_groups(const RecordedLaw& law, const ClassAtRow& at) {
  if (at.loadings.isZero(0)) {
    return law.mean(at.law);
  }
  constexpr int kSteps = 24;
  constexpr double kStep = 0.4;  // In standard deviations.
  double sum = 0;
  double mass = 0;
  for (int step = -kSteps; step <= kSteps; ++step) {
    const double z = step * kStep;
    const double density = std::exp(-z * z / 2);
    sum += density * law.mean(at.given(z * at.loadings.normalized()));
    mass += density;
  }
  return sum / mass;
}

}  // namespace

std::vector<ClassVisit> means_in_runs(std::vector<ClassVisit> rows, std::size_t most) {
  std::ranges::stable_sort(rows, {}, &ClassVisit::at);
  const auto is_new = [&](std::size_t row) { return row == 0 || rows[row].at != rows[row - 1].at; };
  std::size_t places = 0;
  double total = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    places += is_new(row) ? 1 : 0;
    total += rows[row].weight;
  }
  std::vector<ClassVisit> runs;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (is_new(row) && (places <= most || row * most >= runs.size() * rows.size())) {
      runs.push_back({rows[row].at});
    }
    if (const ClassVisit& visit = rows[row]; visit.weight > 0) {
      ClassVisit& run = runs.back();
      const double share = visit.weight / (run.weight += visit.weight);
      run.at += share * (visit.at - run.at);
      run.observed += share * (visit.observed - run.observed);
      run.fitted += share * (visit.fitted - run.fitted);
    }
  }
  const double least = std::min(1.0, total / static_cast<double>(runs.size())) / 2;
  std::erase_if(runs, [least](const ClassVisit& run) { return run.weight <= least; });
  return runs;
}

ResultTable class_trajectories(const Model& model, const std::vector<Source>& sources,
                               const std::string& along, std::size_t points,
                               const Observer& observer) {
  require_option(points >= 1, "--points", static_cast<double>(points), "at least 1");
  const RecordedLaw law(model.specification);
  if (law.family().has_events()) {
    throw InputError(
        "some survival times are censored, so their observed mean cannot be set beside the fitted "
        "one");
  }
  const ReadOptions options = polling(observer);
  const std::size_t k = model.components.size();
  std::vector<std::vector<ClassVisit>> of_class(k);
  bool dates = false;
  for (const Source& source : sources) {
    const PlainColumn time = read_beside_model(source, {{along}}, options)[0];
    if (time.categorical) {
      throw InputError(
          fmt::format("[[--along]] is {}, but must be a column of numbers or dates", quote(along)));
    }
    dates |= time.dates;
    const ScoredRows scored = rows_to_class(model, source, options);
    const ClassedRows rows(scored, source, options);
    const std::vector<double> weights = rows.unit_weights();
    for (std::size_t place = 0; place < scored.first_row(scored.units()); ++place) {
      const std::size_t row = scored.source_row(place);
      const double weight = weights[rows.unit(row)] * rows.weight_in_unit(row);
      for (std::size_t j = 0;
           j < k && weight > 0 && rows.has_response(row) && !std::isnan(time.values[row]); ++j) {
        const std::optional<double> point = model.components[j].point_mass;
        const double fitted = point ? *point : mean_over_groups(law, scored.class_at_row(place, j));
        of_class[j].push_back({time.values[row], weight * rows.probabilities(row)[j],
                               scored.response(place), fitted});
      }
    }
  }
  if (of_class[0].empty()) {
    throw InputError(fmt::format("no row has both a value of {} and a response", quote(along)));
  }
  ResultTable table{
      fmt::format("Each class's observed and fitted mean of {} along {}", model.response, along),
      {number_column("component", "Component", Digits::kAll),
       dates ? text_column("at", along) : number_column("at", along),
       number_column("rows", "Rows", Digits::kTwoDecimals), number_column("observed", "Observed"),
       number_column("fitted", "Fitted")},
      {"Both means are over the same rows, weighted by class probability."}};
  for (std::size_t j = 0; j < k; ++j) {
    for (const auto& [at, weight, observed, fitted] :
         means_in_runs(std::move(of_class[j]), points)) {
      add_row({static_cast<double>(j + 1), dates ? ResultCell(date_text(std::round(at))) : at,
               weight, observed, fitted},
              table);
    }
  }
  return with_class_names(table, class_names(model));
}

}  // namespace wmlr
