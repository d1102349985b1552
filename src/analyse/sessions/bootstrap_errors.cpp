#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analyse/sessions/bootstrap.hpp"
#include "analyse/sessions/relabel.hpp"
#include "estimate/inference/matching.hpp"
#include "estimate/session/checks.hpp"
#include "model/file/parameters.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// By the fit's own warnings, of the response or of the class formula.
bool has_separation(const Model& model) {
  return std::ranges::any_of(model.warnings, [](const Message& warning) {
    return warning.code == "separation" || warning.code == "component-at-edge" ||
           warning.code == "class-separation";
  });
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
  std::vector<ErrorInterval> intervals;
  for (const Parameter& parameter : parameters_of(model)) {
    const Index column = std::ssize(intervals);
    Vector sorted = values.col(column);
    std::sort(sorted.begin(), sorted.end());
    intervals.push_back(parameter.interval && !(parameter.interval->std_error > 0)
                            ? *parameter.interval
                            : ErrorInterval{deviations.col(column).norm(),
                                            percentile(sorted, (1 - model.level) / 2),
                                            percentile(sorted, (1 + model.level) / 2)});
  }
  set_errors(intervals, model);
  if (intervals.size() <= kMostCovariedParameters) {
    set_covariance_matrix(
        [&](std::size_t a, std::size_t b) {
          return deviations.col(to_index(a)).dot(deviations.col(to_index(b)));
        },
        model);
  }
}

}  // namespace

BootstrapErrors::BootstrapErrors(const FitSession& original, const FitOptions& options,
                                 std::size_t sites)
    : Replicates(original, options,
                 {.survey = !original.model().specification.sampling_weights.empty()}, sites,
                 options.replicates.value_or(kErrorReplicates)) {
  const Model& model = original.model();
  FitOptions& refit = refit_options();
  refit.k = model.criteria.k;
  refit.k_max = refit.starts = std::nullopt;
  refit.start = model;
  refit.start->covariance_matrix.reset();
  if (family_named(model.specification.family).is_discrete() || !model.other_responses.empty()) {
    refit.covariance = Covariance::kObserved;  // Its errors tell a true 0 from a lost term.
  }
}

std::vector<std::optional<std::uint64_t>> BootstrapErrors::next_seeds(std::size_t most) {
  std::vector<std::optional<std::uint64_t>> seeds;
  while (seeds.size() < most && started_ < count()) {
    seeds.emplace_back(seed_of(0, started_++));
  }
  return seeds;
}

// The classes are matched by the rows that they hold, so no family or unit of measure matters.
void BootstrapErrors::take(const Refit& refit) {
  if (!refit.fit) {
    return;
  }
  Model model = refit.fit->model();
  std::vector<std::size_t> order(model.criteria.k);
  std::iota(order.begin(), order.end(), 0);
  if (model.specification.nested.empty()) {  // Nested terms fix the numbers.
    order = best_match(refit.overlap.topLeftCorner(std::ssize(order), std::ssize(order)));
  }
  relabel(order, model);
  const std::vector<Parameter> fitted = parameters_of(original().model());
  std::vector<double> values;
  for (const Parameter& parameter : parameters_of(model)) {
    const bool term = parameter.is_coefficient();
    // Balanced counts can give an estimate of exactly 0 too, but it then has a standard error.
    const bool left_out =
        parameter.value == 0 && !(parameter.interval && parameter.interval->std_error > 0);
    if (term && left_out && fitted[values.size()].value != 0) {
      return;  // The resample lacks a cell of an interaction.
    }
    values.push_back(parameter.value);
  }
  estimates_.push_back(std::move(values));
  relabelled_ += std::ranges::is_sorted(order) ? 0 : 1;
  separated_ += has_separation(model) ? 1 : 0;
}

void BootstrapErrors::add_to(Model& model) const {
  const std::size_t failed = count() - estimates_.size();
  if (failed > estimates_.size()) {
    throw FitError(
        fmt::format("{} of {} resamples had no fit, since they lost a class or every row with some "
                    "level; merge rare levels, or use [[--covariance sandwich]]",
                    failed, count()));
  }
  if (failed > 0) {
    model.warnings.push_back(
        {"failed-resamples", {.values = {{"count", failed}, {"resamples", count()}}}});
  }
  // Separated refits are kept, since leaving them out would cut a tail off the percentiles.
  if (separated_ > 0) {
    model.warnings.push_back({"separated-resamples",
                              {.values = {{"count", separated_}, {"resamples", count()}},
                               .remedy = {{"covariance", "observed"}}}});
  }
  Matrix values(std::ssize(estimates_), std::ssize(estimates_[0]));
  for (Index row = 0; const std::vector<double>& refit : estimates_) {
    values.row(row++) = matrix_from(refit.data(), 1, refit.size());
  }
  set_errors_from(values, model);
  model.covariance = Covariance::kBootstrap;
  model.bootstrap = {estimates_.size(), failed, relabelled_};
}

}  // namespace wmlr
