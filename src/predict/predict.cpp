#include "wmlr/predict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "predict/mixture.hpp"
#include "predict/quantile.hpp"
#include "predict/scored_rows.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kUnitsPerTask = 1024;

// Far from the streams of a fit or a simulation with the same seed.
constexpr std::uint64_t kFirstDrawStream = 1ULL << 63U;

Prediction blank_prediction(std::size_t rows, std::size_t k, bool intervals) {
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
          .log_likelihood = blank(1)};
}

// Only rows with a response count, and a group counts once.
double count_observations(const ScoredRows& rows) {
  double count = 0;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    double weight = 0;
    for (std::size_t row = rows.first_row(unit); row < rows.first_row(unit + 1); ++row) {
      weight += std::isnan(rows.response(row)) ? 0 : rows.weight(row);
    }
    count += rows.grouped() && weight > 0 ? 1 : weight;
  }
  return count;
}

// A unit's class has log posterior log π_j + Σ_i w_i log f_j(y_i), up to a constant.
// A row's mean and interval leave its own term out. The rest is the sum of the rows before it and
// of those after it, because subtracting an outlier's term from the total would cancel.
class UnitScorer {
 public:
  UnitScorer(const ScoredRows& rows, std::optional<double> level, Prediction& result)
      : rows_(rows), level_(level), result_(result), k_(result.k) {}

  void score(std::size_t unit) {
    const std::size_t begin = rows_.first_row(unit);
    const std::size_t end = rows_.first_row(unit + 1);
    logs_.resize(k_);
    rows_.log_priors(unit, logs_);
    priors_ = logs_;
    double evidence = logs_to_probabilities(priors_);

    before_.clear();
    classes_.clear();
    begin_ = begin;
    for (std::size_t row = begin; row < end; ++row) {
      for (std::size_t j = 0; j < k_; ++j) {
        of_row(result_.component_means, row)[j] =
            rows_.family().mean(classes_.emplace_back(rows_.conditional(row, j)));
      }
      before_.insert(before_.end(), logs_.begin(), logs_.end());
      add_response(row, copies(row), logs_);
      posterior_ = logs_;
      const double earlier = std::exchange(evidence, logs_to_probabilities(posterior_));
      if (!std::isnan(rows_.response(row))) {
        result_.log_likelihood[rows_.source_row(row)] =
            (evidence - earlier) * (rows_.grouped() ? 1 : rows_.weight(row));
      }
    }

    after_.assign(k_, 0);
    for (std::size_t row = end; row-- > begin;) {
      for (std::size_t j = 0; j < k_; ++j) {
        logs_[j] = before_[(row - begin) * k_ + j] + after_[j];
      }
      add_response(row, copies(row) - 1, logs_);
      logs_to_probabilities(logs_);
      record(row, logs_);
      add_response(row, row > begin ? copies(row) : 0, after_);
    }
  }

 private:
  std::span<double> of_row(std::vector<double>& matrix, std::size_t row) const {
    return {&matrix[rows_.source_row(row) * k_], k_};
  }

  std::span<const Conditional> classes_at(std::size_t row) const {
    return {&classes_[(row - begin_) * k_], k_};
  }

  // A weight repeats a row: within its group, or else as separate units that all score alike.
  double copies(std::size_t row) const { return rows_.grouped() ? rows_.weight(row) : 1; }

  void add_response(std::size_t row, double times, std::vector<double>& logs) const {
    const double y = rows_.response(row);
    if (times <= 0 || std::isnan(y)) {
      return;
    }
    for (std::size_t j = 0; j < k_; ++j) {
      logs[j] += times * rows_.family().log_density(y, classes_at(row)[j]);
    }
  }

  void record(std::size_t row, const std::vector<double>& weights) {
    const std::size_t at = rows_.source_row(row);
    const auto means = of_row(result_.component_means, row);
    result_.mean[at] = std::inner_product(weights.begin(), weights.end(), means.begin(), 0.0);
    if (level_) {
      std::tie(result_.lower[at], result_.upper[at]) =
          central_interval(rows_.family(), *level_, weights, classes_at(row));
    }
    std::copy(priors_.begin(), priors_.end(), of_row(result_.priors, row).begin());
    std::copy(posterior_.begin(), posterior_.end(), of_row(result_.probabilities, row).begin());
    const auto best = std::max_element(posterior_.begin(), posterior_.end());
    if (!std::isnan(*best)) {
      result_.component[at] = static_cast<std::int32_t>(best - posterior_.begin());
    }
  }

  const ScoredRows& rows_;
  std::optional<double> level_;
  Prediction& result_;
  std::size_t k_;
  std::size_t begin_ = 0;             // The first row of the unit.
  std::vector<Conditional> classes_;  // Per row of the unit, and component.
  std::vector<double> priors_;
  std::vector<double> posterior_;
  std::vector<double> logs_;
  std::vector<double> before_;  // Per row of the unit: the prior and the rows before it.
  std::vector<double> after_;
};

}  // namespace

void PredictOptions::validate() const {
  if (level && !(*level > 0 && *level < 1)) {
    throw InputError(fmt::format("level is {}, but it must be between 0 and 1", *level));
  }
}

Prediction predict(const Model& model, const Source& source, const PredictOptions& options,
                   const Observer& observer) {
  options.validate();
  const auto poll = [&](std::string_view stage) {
    if (observer && !observer({stage, 0, 0, std::nullopt})) {
      throw Interrupted();
    }
  };
  const ScoredRows rows(model, source, {options.threads, [&] { poll("reading"); }});
  Prediction result =
      blank_prediction(rows.source_rows(), model.components.size(), options.level.has_value());
  result.observations = count_observations(rows);
  result.warnings = rows.warnings();

  const std::size_t tasks = (rows.units() + kUnitsPerTask - 1) / kUnitsPerTask;
  const std::size_t tasks_per_poll = 16 * thread_count(options.threads);
  for (std::size_t done = 0; done < tasks; done += tasks_per_poll) {
    poll("scoring");
    parallel_for(std::min(tasks_per_poll, tasks - done), options.threads,
                 [&](std::size_t task, std::size_t /*worker*/) {
                   UnitScorer scorer(rows, options.level, result);
                   const std::size_t first = (done + task) * kUnitsPerTask;
                   const std::size_t last = std::min(rows.units(), first + kUnitsPerTask);
                   for (std::size_t unit = first; unit < last; ++unit) {
                     scorer.score(unit);
                   }
                 });
  }
  return result;
}

Draws draw_responses(const Model& model, const Source& source, std::uint64_t seed) {
  const ScoredRows rows(model, source, {});
  Draws draws{std::vector<double>(rows.source_rows(), kNoValue),
              std::vector<std::int32_t>(rows.source_rows(), -1)};
  std::vector<double> priors(model.components.size());
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    Random random(seed, kFirstDrawStream + rows.source_row(rows.first_row(unit)));
    rows.log_priors(unit, priors);
    logs_to_probabilities(priors);
    const std::size_t label = class_at(random.uniform(), priors);
    for (std::size_t row = rows.first_row(unit); row < rows.first_row(unit + 1); ++row) {
      draws.response[rows.source_row(row)] =
          rows.family().draw(rows.conditional(row, label), random);
      draws.component[rows.source_row(row)] = static_cast<std::int32_t>(label);
    }
  }
  return draws;
}

}  // namespace wmlr
