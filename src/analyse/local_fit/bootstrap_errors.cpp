#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analyse/local_fit/bootstrap.hpp"
#include "analyse/local_fit/relabel.hpp"
#include "analyse/local_fit/sample.hpp"
#include "model/file/parameters.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A row or a group, which is drawn whole.
struct DrawnUnit {
  const Design* design;
  std::size_t begin;
  std::size_t end;
  double copies;  // How often it occurs.
  double weight;  // Of each copy, in a survey.
};

std::vector<DrawnUnit> units_to_draw(const std::vector<Site>& sites, bool survey) {
  std::vector<DrawnUnit> units;
  for (const Site& site : sites) {
    const Design& design = site.rows().design();
    const std::vector<std::size_t>& starts = design.group_starts;
    const std::vector<double>& weights = starts.empty() ? design.weights : design.group_weights;
    if (!survey) {
      require_whole_weights(weights, starts.empty() ? "--weights" : "--group-weights");
    }
    for (std::size_t unit = 0; unit < (starts.empty() ? design.rows() : starts.size() - 1);
         ++unit) {
      const double weight = weights.empty() ? 1 : weights[unit];
      units.push_back({&design, starts.empty() ? unit : starts[unit],
                       starts.empty() ? unit + 1 : starts[unit + 1], survey ? 1 : weight,
                       survey ? weight : 1});
    }
  }
  return units;
}

// As many copies as there were, drawn with replacement: a multinomial, as a chain of binomials.
Design resample(const std::vector<DrawnUnit>& units, Random random) {
  double later = 0;
  for (const DrawnUnit& unit : units) {
    later += unit.copies;
  }
  std::vector<std::pair<const DrawnUnit*, double>> drawn;
  std::size_t rows = 0;
  for (double left = later; const DrawnUnit& unit : units) {
    later -= unit.copies;
    const double count =
        later > 0 && left > 0
            ? binomial_family().draw({.eta = std::log(unit.copies / later), .trials = left}, random)
            : left;
    if (count > 0) {
      drawn.emplace_back(&unit, count * unit.weight);
      rows += unit.end - unit.begin;
      left -= count;
    }
  }
  const bool grouped = !units[0].design->group_starts.empty();
  Design design(rows, units[0].design->columns());
  design.group_starts.resize(grouped ? 1 : 0);
  for (std::size_t row = 0; const auto& [unit, weight] : drawn) {
    for (std::size_t source = unit->begin; source < unit->end; ++source) {
      copy_row(*unit->design, source, design, row++);
      if (grouped && !unit->design->weights.empty()) {
        design.weights.push_back(unit->design->weights[source]);
      }
    }
    (grouped ? design.group_weights : design.weights).push_back(weight);
    if (grouped) {
      design.group_starts.push_back(row);
    }
  }
  return design;
}

struct Refit {
  std::vector<double> values;  // As parameters_of() lists them; empty if there was no fit.
  bool relabelled = false;
  bool separated = false;
};

// By the fit's own warnings, of the response or of the class formula.
bool has_separation(const Model& model) {
  return std::ranges::any_of(model.warnings, [](const std::string& warning) {
    return warning.find("there is separation") != std::string::npos ||
           warning.starts_with("the class formula separates");
  });
}

// The classes are matched by the rows that they hold, so no family or unit of measure matters.
Refit values_of_refit(const FitSession& refit, const Site& site, const Original& original) {
  Model model = refit.model();
  std::vector<std::size_t> order(model.criteria.k);
  std::iota(order.begin(), order.end(), 0);
  if (model.specification.nested.empty()) {  // Nested terms fix the numbers.
    const Index k = to_index(order.size());
    order = best_match(shared_units(site, original.session.final_request(), refit.final_request())
                           .topLeftCorner(k, k));
  }
  relabel(order, model);
  Refit result{{}, !std::ranges::is_sorted(order), has_separation(model)};
  const std::vector<Parameter> estimates = parameters_of(original.session.model());
  for (const Parameter& parameter : parameters_of(model)) {
    const bool term = parameter.kind == "coefficient" || parameter.kind == "class";
    // Even counts give an exact 0 too, but with an error.
    const bool left_out =
        parameter.value == 0 && !(parameter.spread && parameter.spread->std_error > 0);
    if (term && left_out && estimates[result.values.size()].value != 0) {
      return {};  // The resample lacks a cell of an interaction.
    }
    result.values.push_back(parameter.value);
  }
  return result;
}

// The order statistic (n + 1) p, or a point between two.
double percentile(const Vector& sorted, double p) {
  const auto last = static_cast<double>(sorted.size() - 1);
  const double place = std::clamp((last + 2) * p - 1, 0.0, last);
  return std::lerp(sorted[static_cast<Index>(place)], sorted[static_cast<Index>(std::ceil(place))],
                   place - std::floor(place));
}

// A row for each replicate. What was fixed stays so, as does what the data cannot estimate.
void set_errors_from(const Matrix& values, Model& model) {
  const Matrix from_first = values.rowwise() - values.row(0);  // So a constant has no rounding.
  const Matrix deviations = (from_first.rowwise() - from_first.colwise().mean()) /
                            std::sqrt(static_cast<double>(values.rows() - 1));
  std::vector<Spread> spreads;
  for (const Parameter& parameter : parameters_of(model)) {
    const Index column = std::ssize(spreads);
    Vector sorted = values.col(column);
    std::sort(sorted.begin(), sorted.end());
    spreads.push_back(parameter.spread && !(parameter.spread->std_error > 0)
                          ? *parameter.spread
                          : Spread{deviations.col(column).norm(),
                                   percentile(sorted, (1 - model.level) / 2),
                                   percentile(sorted, (1 + model.level) / 2)});
  }
  set_spreads(spreads, model);
  if (spreads.size() <= kMostCovariedParameters) {
    set_covariance_matrix(
        [&](std::size_t a, std::size_t b) {
          return deviations.col(to_index(a)).dot(deviations.col(to_index(b)));
        },
        model);
  }
}

}  // namespace

void add_bootstrap_errors(const Original& original, Model& model) {
  const std::vector<DrawnUnit> units =
      units_to_draw(original.sites, !model.specification.sampling_weights.empty());
  FitOptions options = original.refit_options();
  options.k = model.criteria.k;
  options.k_max = options.starts = std::nullopt;
  options.start = model;
  options.start->covariance_matrix.reset();
  if (!family_named(model.specification.family).traits.has_scale) {
    options.covariance = Covariance::kObserved;  // Its errors tell a true 0 from a lost term.
  }

  std::vector<Refit> refits(original.options.replicates.value_or(kErrorReplicates));
  run_replicates(original, refits.size(), [&](std::size_t replicate, Workers& workers) {
    Site site(resample(units, original.random(0, replicate)));
    if (const auto refit = fit_replicate(original, options, site, workers)) {
      refits[replicate] = values_of_refit(*refit, site, original);
    }
  });
  const std::size_t failed =
      std::erase_if(refits, [](const Refit& refit) { return refit.values.empty(); });
  if (failed > 0) {
    const std::string text = fmt::format(
        "{} of {} resamples had no fit, since they lost a class or every row with some level",
        failed, failed + refits.size());
    if (failed > refits.size()) {
      throw FitError(text + "; merge rare levels, or use --covariance sandwich");
    }
    model.warnings.push_back(text + ", so the bootstrap's intervals may be too narrow");
  }
  // They stay, since percentiles need only their rank, and leaving them out would cut off a tail.
  if (const auto separated = std::ranges::count(refits, true, &Refit::separated); separated > 0) {
    model.warnings.push_back(fmt::format(
        "{} of {} resamples had separation, or nearly, which makes some coefficients arbitrarily "
        "large, so their bootstrap errors, p-values and the far ends of their intervals mean "
        "little; merge levels or drop terms, or use --covariance observed",
        separated, failed + refits.size()));
  }
  Matrix values(std::ssize(refits), std::ssize(refits[0].values));
  for (Index row = 0; const Refit& refit : refits) {
    values.row(row++) = matrix_from(refit.values.data(), 1, refit.values.size());
  }
  set_errors_from(values, model);
  model.covariance = Covariance::kBootstrap;
  model.bootstrap = {refits.size(), failed,
                     to_size(std::ranges::count(refits, true, &Refit::relabelled))};
}

}  // namespace wmlr
