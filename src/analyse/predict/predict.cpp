#include "wmlr/predict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "analyse/predict/by_group.hpp"
#include "analyse/predict/evidence.hpp"
#include "analyse/predict/forecast.hpp"
#include "analyse/predict/mixture.hpp"
#include "analyse/predict/open_ends.hpp"
#include "analyse/predict/quantile.hpp"
#include "analyse/predict/response_scale.hpp"
#include "analyse/predict/scored_rows.hpp"
#include "base/parallel.hpp"
#include "data/table/idle_options.hpp"
#include "model/families/serial.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kUnitsPerTask = 1024;

Prediction blank_prediction(std::size_t rows, const Model& model, const PredictOptions& options) {
  const bool intervals = options.level.has_value();
  const std::size_t k = model.components.size();
  const auto blank = [&](std::size_t width) { return std::vector<double>(rows * width, kNoValue); };
  return {.rows = rows,
          .k = k,
          .mean = blank(1),
          .lower = blank(intervals ? 1 : 0),
          .upper = blank(intervals ? 1 : 0),
          .component_means = blank(k),
          .priors = blank(k),
          .probabilities = blank(k),
          .component = std::vector<std::int32_t>(rows, -1),
          .log_likelihood = blank(1),
          .own_curve = blank(model.random_terms.empty() ? 0 : 1),
          .responses = std::vector<std::int32_t>(rows),
          .quantiles = blank(options.quantiles.size()),
          .cdf = blank(options.cdf ? 1 : 0),
          .variance = blank(options.variance ? 1 : 0),
          .random_effects = blank(options.random_effects ? model.random_terms.size() : 0)};
}

// Of the units that have a response with a weight above 0.
struct UnitCount {
  double units = 0;
  double weight = 0;
};

UnitCount count_units(const ScoredRows& rows) {
  UnitCount count;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    double weight = 0;
    for (std::size_t row = rows.first_row(unit); row < rows.first_row(unit + 1); ++row) {
      const bool seen = !std::isnan(rows.response(row)) || rows.other_responses(unit) > 0;
      weight += seen ? rows.weight(row) : 0;
    }
    weight = rows.grouped() && weight > 0 ? rows.group_weight(unit) : weight;
    count.units += weight > 0 ? 1 : 0;
    count.weight += weight;
  }
  return count;
}

// A row's mean and interval leave its own response out. The rest is the evidence of the rows before
// it and of those after it, because subtracting an outlier's term from the total would cancel.
class UnitScorer {
 public:
  UnitScorer(const ScoredRows& rows, const PredictOptions& options, double weight_scale,
             Prediction& result)
      : rows_(rows), options_(options), weight_scale_(weight_scale), result_(result) {}

  void score(std::size_t unit) {
    begin_ = rows_.first_row(unit);
    const std::size_t end = rows_.first_row(unit + 1);
    rows_.log_priors(unit, priors_);
    all_.restart(priors_);
    rows_.class_log_priors(unit, priors_);
    double log_density = logs_to_probabilities(priors_);

    classes_.clear();
    std::int32_t responses = rows_.other_responses(unit);
    before_.resize(std::max(before_.size(), end - begin_), none_);
    for (std::size_t row = begin_; row < end; ++row) {
      for (std::size_t j = 0; j < lines_; ++j) {
        classes_.push_back(rows_.class_at_row(row, j));
      }
    }
    find_dependence(unit);
    for (std::size_t place = 0; place < end - begin_; ++place) {
      const std::size_t row = row_at(place);
      before_[place] = all_;
      add_response(row, copies(row), all_);
      for (std::size_t j = 0; j < dependent_.size(); ++j) {
        of_rows_[j] = dependent_[j]->log_density_of_first(place + 1);
      }
      const double earlier = std::exchange(log_density, all_.classify(posterior_, of_rows_));
      const bool seen = !std::isnan(rows_.response(row));
      if (seen || (place == 0 && responses > 0)) {
        responses += seen && copies(row) > 0 ? 1 : 0;
        result_.log_likelihood[rows_.source_row(row)] =
            (log_density - earlier) * weight_scale_ *
            (rows_.grouped() ? rows_.group_weight(unit) : rows_.weight(row));
      }
    }

    after_ = none_;
    for (std::size_t place = end - begin_; place-- > 0;) {
      const std::size_t row = row_at(place);
      Evidence& others = before_[place];
      others.add(after_);
      add_response(row, copies(row) - 1, others);
      record_forecast(place, others);
      record_classes(place);
      result_.responses[rows_.source_row(row)] = responses;
      add_response(row, place > 0 ? copies(row) : 0, after_);
    }
  }

 private:
  // Of the unit's rows, in order of time.
  std::size_t row_at(std::size_t place) const {
    return begin_ + (dependent_.empty() ? place : order_[place]);
  }

  void find_dependence(std::size_t unit) {
    if (dependent_.empty()) {
      return;
    }
    order_ = in_order_of_time(rows_.times_of(unit));
    for (std::size_t j = 0; j < lines_; ++j) {
      unit_rows_[j].clear();
      for (std::size_t place = 0; place < order_.size(); ++place) {
        const std::size_t row = row_at(place);
        const double y = rows_.response(row);
        unit_rows_[j].push_back({y, std::isnan(y) ? 0 : copies(row), classes_at(row)[j]});
      }
      dependent_[j] = DependentRows::of(law_, rows_.model().random_terms.size(), unit_rows_[j]);
    }
  }

  std::span<double> of_row(std::vector<double>& matrix, std::size_t row) const {
    return {&matrix[rows_.source_row(row) * result_.k], result_.k};
  }

  std::span<const ClassAtRow> classes_at(std::size_t row) const {
    return {&classes_[(row - begin_) * lines_], lines_};
  }

  // A weight repeats a row: within its group, or else as separate units that all score alike.
  double copies(std::size_t row) const { return rows_.grouped() ? rows_.weight(row) : 1; }

  void add_response(std::size_t row, double times, Evidence& evidence) const {
    evidence.add_row(rows_.response(row), classes_at(row).first(dependent_.empty() ? lines_ : 0),
                     times);
  }

  // It leaves the response's law in forecast_, where the weight of any point mass comes last.
  double mean_given(const Evidence& evidence, std::size_t place, bool without_own) {
    auto& [weights, laws] = forecast_;
    weights.clear();
    laws.clear();
    for (std::size_t j = 0; j < lines_; ++j) {
      if (dependent_.empty()) {
        forecast_.add(1, evidence.law_given_rows(j, classes_at(row_at(place))[j]));
      } else {
        of_rows_[j] = dependent_[j]->forecast(place, without_own, forecast_);
      }
      ends_[j] = laws.size();
    }
    evidence.classify(weights_, of_rows_);
    double mean = point_ ? weights_.back() * law_.reported(*point_) : 0;
    for (std::size_t j = 0, part = 0; j < lines_; ++j) {
      for (; part < ends_[j]; ++part) {
        weights[part] *= weights_[j];
        mean += weights[part] * law_.mean(laws[part]);
      }
    }
    weights.resize(laws.size() + (point_ ? 1 : 0), weights_.back());
    return mean;
  }

  void record_forecast(std::size_t in_unit, const Evidence& others) {
    const std::size_t row = row_at(in_unit);
    const std::size_t at = rows_.source_row(row);
    result_.mean[at] = mean_given(others, in_unit, true);
    if (options_.level) {
      // Recording keeps the order of values, so it carries a quantile to a quantile.
      const auto [lower, upper] = central_interval(law_.family(), *options_.level,
                                                   forecast_.weights, forecast_.laws, point_);
      result_.lower[at] = law_.reported(lower);
      result_.upper[at] = law_.reported(upper);
    }
    const Forecast forecast{law_, forecast_.weights, forecast_.laws, point_};
    for (std::size_t place = at * options_.quantiles.size();
         const double probability : options_.quantiles) {
      result_.quantiles[place++] = forecast.quantile(probability);
    }
    if (options_.cdf) {
      result_.cdf[at] = forecast.cdf(rows_.response(row));
    }
    if (options_.variance) {
      result_.variance[at] = forecast.variance(result_.mean[at]);
    }
  }

  void record_effects(std::size_t source_row) {
    const Model& model = rows_.model();
    EffectVector mean = EffectVector::Zero();
    for (std::size_t j = 0; j < lines_; ++j) {
      const Component& component = model.components[j];
      mean += posterior_[j] * effect_factor(component) *
              (dependent_.empty() ? all_.mean_effects(j) : dependent_[j]->mean_effects());
    }
    const std::size_t count = model.random_terms.size();
    std::copy_n(mean.data(), count, &result_.random_effects[source_row * count]);
  }

  void record_classes(std::size_t place) {
    const std::size_t row = row_at(place);
    const std::size_t at = rows_.source_row(row);
    const auto means = of_row(result_.component_means, row);
    for (std::size_t j = 0; j < means.size(); ++j) {
      means[j] = j < lines_ ? law_.mean(classes_at(row)[j].law) : law_.reported(*point_);
    }
    if (!result_.own_curve.empty()) {
      result_.own_curve[at] = mean_given(all_, place, false);
    }
    if (!result_.random_effects.empty()) {
      record_effects(at);
    }
    std::copy(priors_.begin(), priors_.end(), of_row(result_.priors, row).begin());
    std::copy(posterior_.begin(), posterior_.end(), of_row(result_.probabilities, row).begin());
    const auto best = std::max_element(posterior_.begin(), posterior_.end());
    if (!std::isnan(*best)) {
      result_.component[at] = static_cast<std::int32_t>(best - posterior_.begin());
    }
  }

  const ScoredRows& rows_;
  const PredictOptions& options_;
  double weight_scale_;
  Prediction& result_;
  RecordedLaw law_ = law_to_report(rows_.model(), options_.original_scale);
  std::optional<double> point_ = rows_.model().specification.point_mass;
  std::size_t begin_ = 0;            // The first row of the unit.
  std::vector<ClassAtRow> classes_;  // Per row of the unit, and component but a point mass.
  std::size_t lines_ = rows_.model().criteria.k;
  WeightedLaws forecast_;
  std::vector<std::size_t> ends_ = std::vector<std::size_t>(lines_);  // Of each class's laws there.
  std::vector<double> priors_ = std::vector<double>(result_.k);
  std::vector<double> posterior_ = priors_;
  std::vector<double> weights_ = priors_;
  Evidence none_{rows_.model()};
  Evidence all_ = none_;
  Evidence after_ = none_;
  std::vector<Evidence> before_;  // Per row of the unit: the prior and the rows before it.

  // These are empty unless the model has DependentRows, which then give each class's log density.
  std::vector<double> of_rows_ =
      std::vector<double>(DependentRows::are_in(rows_.model()) ? lines_ : 0);
  std::vector<std::vector<UnitRow>> unit_rows_{of_rows_.size()};
  std::vector<std::unique_ptr<DependentRows>> dependent_{of_rows_.size()};
  std::vector<std::size_t> order_;
};

// Each once, and with any groups' labels first.
std::vector<std::string> columns_to_keep(const Specification& roles,
                                         const PredictOptions& options) {
  if (options.by_group && !has_groups(roles)) {
    throw InputError("[[--by-group]] needs a model that was fitted with [[--group]]");
  }
  std::vector<std::string> names(options.by_group && !roles.group.empty() ? 1 : 0, roles.group);
  for (const std::string& name : options.keep) {
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

// Data without any response is plainly there to be forecast. Among responses, a gap is easy to
// miss.
void warn_of_unseen_responses(bool marked, Prediction& result) {
  std::size_t without = 0;
  for (std::size_t row = 0; row < result.rows; ++row) {
    without += result.component[row] >= 0 && result.responses[row] == 0 ? 1 : 0;
  }
  if (without > 0 && std::ranges::max(result.responses) > 0) {
    result.warnings.push_back(
        {"no-response",
         {.values = {{"count", without}},
          .remedy = marked ? std::vector<NamedOption>() : std::vector<NamedOption>{{"mark"}},
          .detail = result.by_group ? "group" : "row"}});
  }
}

}  // namespace

void PredictOptions::validate() const {
  if (level && by_group) {
    throw InputError("[[--level]] gives an interval for each row, so it excludes [[--by-group]]");
  }
  if (original_scale && by_group) {
    throw InputError(
        "[[--original-scale]] has no effect with [[--by-group]], which gives no means");
  }
  if (level && !(*level > 0 && *level < 1)) {
    throw InputError(fmt::format("[[--level]] is {}, but it must be between 0 and 1", *level));
  }
  for (const double probability : quantiles) {
    if (!(probability > 0 && probability < 1)) {
      throw InputError(
          fmt::format("a quantile's probability is {}, but must be between 0 and 1", probability));
    }
  }
}

Prediction predict(const Model& model, const Source& source, const PredictOptions& options,
                   const Observer& observer) {
  options.validate();
  if (const std::optional<Model> open = with_open_ends(model)) {
    return predict(*open, source, options, observer);
  }
  if (response_index(model, options.response) > 0) {
    return predict(with_response_first(model, options.response), source, options, observer);
  }
  const auto poll = [&](std::string_view stage) {
    if (observer && !observer({stage, 0, 0, std::nullopt})) {
      throw Interrupted();
    }
  };
  refuse_idle_options({&source, 1});
  const ScoredRows rows(model, source, {options.threads, [&] { poll("reading"); }},
                        columns_to_keep(model.specification, options));
  Prediction result = blank_prediction(rows.source_rows(), model, options);
  const UnitCount count = count_units(rows);
  const bool survey = !model.specification.sampling_weights.empty() && count.weight > 0;
  result.observations = survey ? count.units : count.weight;
  const double weight_scale = survey ? count.units / count.weight : 1;
  result.warnings = rows.warnings();
  if (const std::optional<Message> lack = lack_of_mean(model, options.original_scale)) {
    result.warnings.push_back(*lack);
  }
  result.kept = rows.kept();

  const std::size_t tasks = (rows.units() + kUnitsPerTask - 1) / kUnitsPerTask;
  const std::size_t tasks_per_poll = 16 * thread_count(options.threads);
  for (std::size_t done = 0; done < tasks; done += tasks_per_poll) {
    poll("scoring");
    parallel_for(std::min(tasks_per_poll, tasks - done), options.threads,
                 [&](std::size_t task, std::size_t /*worker*/) {
                   UnitScorer scorer(rows, options, weight_scale, result);
                   const std::size_t first = (done + task) * kUnitsPerTask;
                   const std::size_t last = std::min(rows.units(), first + kUnitsPerTask);
                   for (std::size_t unit = first; unit < last; ++unit) {
                     scorer.score(unit);
                   }
                 });
  }
  if (options.by_group) {
    result = gather_groups(std::move(result), !model.specification.group.empty());
  }
  warn_of_unseen_responses(options.marks(), result);
  result.responses.resize(options.marks() ? result.rows : 0);
  return result;
}

Draws draw_responses(const Model& model, const Source& source, std::uint64_t seed) {
  return ScoredRows(model, source, {}).draw(seed);
}

}  // namespace wmlr
