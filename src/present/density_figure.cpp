// The picture of a model without predictors, which is a mixture of its family's laws.
#include <algorithm>
#include <cmath>

#include "model/formula/plan.hpp"
#include "present/classes.hpp"
#include "present/figures.hpp"

namespace wmlr::report {
namespace {

constexpr std::size_t kDensityPoints = 65;
constexpr double kUndrawnTail = 1e-3;
constexpr std::size_t kMostAveragedRows = 200;

// Each regression's share of the rows. Bins of counts are a whole number wide.
void add_response_bars(const Model& model, const std::vector<SampledRow>& sample, Panel& panel) {
  const auto [least, most] = std::ranges::minmax_element(sample, {}, &SampledRow::response);
  const bool counts = family_of(model.specification).is_discrete();
  const double lower = least->response - (counts ? 0.5 : 0);
  const double range = most->response - least->response + (counts ? 1 : 0);
  double bins = std::ceil(std::sqrt(static_cast<double>(sample.size()))) + 5;
  const double width = counts ? std::ceil(range / bins) : range / bins;
  if (!std::isnormal(width)) return;
  if (counts) bins = std::ceil(range / width);
  for (std::size_t j = 0; j < regressions(model); ++j) {
    Histogram histogram{lower, lower + bins * width,
                        std::vector<double>(static_cast<std::size_t>(bins))};
    double share = 0;
    for (const SampledRow& row : sample) {
      const double bin = std::min(bins - 1, (row.response - lower) / width);
      histogram.counts[static_cast<std::size_t>(bin)] += row.probabilities[j];
      share += row.probabilities[j] / static_cast<double>(sample.size());
    }
    panel.layers.push_back(histogram_bars(histogram, share, series_colour(j)));
  }
}

// `weight` times the mean of these laws' densities.
std::vector<Point> mean_density(const Family& family, const std::vector<Conditional>& laws,
                                double weight) {
  const bool counts = family.is_discrete();
  double first = HUGE_VAL;
  double last = -HUGE_VAL;
  for (const Conditional& law : laws) {
    first = std::min(first, family.quantile(Tail::kLower, kUndrawnTail, law));
    last = std::max(last, family.quantile(Tail::kUpper, kUndrawnTail, law));
  }
  std::vector<Point> curve;
  for (const double place : family.is_ordinal() ? family.traits.variant.levels
                                                : evenly_spaced(first, last, kDensityPoints)) {
    const double y = counts && !family.is_ordinal() ? std::round(place) : place;
    if (!curve.empty() && curve.back().x == y) continue;
    double sum = 0;
    for (const Conditional& law : laws) {
      sum += family.fault(y, law.trials).empty() ? std::exp(family.log_density(y, law)) : 0;
    }
    curve.push_back({y, weight * sum / static_cast<double>(laws.size())});
  }
  return curve;
}

}  // namespace

Figure density_figure(const Model& model, const std::vector<SampledRow>& sample) {
  const ClassLaws laws(model);
  const bool rows_differ =
      !(offset_name(model.specification) + trials_name(model.specification)).empty() ||
      !parameter_formulas_of(model).empty();
  if (!laws.has_whole_spread() || (rows_differ && sample.empty())) return {};
  const bool counts = family_of(model.specification).is_discrete();
  Panel panel{"",
              {model.response, counts ? Spacing::kWhole : Spacing::kLinear},
              {counts ? "Probability" : "Density", Spacing::kFromZero}};
  std::string description =
      counts ? "Each curve joins one component's probabilities, scaled by its weight"
             : "Each curve is one component's density, scaled by its weight";
  description += rows_differ ? " and averaged over the rows." : ".";
  // The bars of censored times would lie short of the curves.
  if (!sample.empty() && !laws.family().has_events()) {
    add_response_bars(model, sample, panel);
    description += " The bars share each row among the classes by its probabilities.";
  }
  if (model.specification.point_mass) description += " The point mass is left out.";
  for (std::size_t j = 0; j < regressions(model); ++j) {
    std::vector<Conditional> of_rows;
    if (rows_differ) {
      for (const std::size_t row : thinned_indices(sample.size(), kMostAveragedRows)) {
        of_rows.push_back(laws.at(j, sample[row]));
      }
    } else {
      of_rows.push_back(laws.at(j, {std::vector<double>(model.terms.size(), 1), 0, {}}));
    }
    panel.layers.push_back({Mark::kLine, series_colour(j),
                            mean_density(laws.family(), of_rows, model.components[j].weight),
                            legend_label(model, j)});
  }
  return {description, {panel}, 1, 360};
}

}  // namespace wmlr::report
