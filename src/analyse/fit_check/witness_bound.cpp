#include "analyse/fit_check/witness_bound.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "estimate/search/search.hpp"
#include "estimate/search/tuning.hpp"
#include "estimate/wasserstein/descent.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMostExtraClasses = 3;
constexpr std::size_t kWitnessStarts = 12;
constexpr std::size_t kWitnessIterations = 200;
constexpr double kWitnessTolerance = 1e-4;
constexpr double kRowsPerParameter = 5;
constexpr double kMatrixRows = 2000;

std::size_t most_witness_classes(const Problem& problem) {
  const std::size_t k = problem.options.k;
  const double by_rows = std::min(static_cast<double>(problem.totals.rows) /
                                      (kRowsPerParameter * static_cast<double>(problem.height())),
                                  problem.totals.units / 2);
  return std::min({static_cast<std::size_t>(by_rows), k + kMostExtraClasses, kMaxComponents - k});
}

// Any witness gives a bound, so it does not need the long search that small data gets.
Problem with_starts(Problem problem, std::optional<Model> first) {
  if (first || problem.totals.rows <= tuning::kSmallRows) {
    problem.options.starts = kWitnessStarts;
  }
  problem.options.start = std::move(first);
  problem.options.tolerance = kWitnessTolerance;
  problem.options.max_iterations = kWitnessIterations;
  problem.options.method = Method::kGem;
  return problem;
}

}  // namespace

bool WitnessBound::suits(const Problem& problem) {
  return problem.outline(QueryKind::kDual, 1).has_additive_noise() && !problem.point_mass &&
         &problem.family != &skewed_family() && problem.effect_basis.size() == 0 &&
         most_witness_classes(problem) > problem.options.k;
}

WitnessBound::WitnessBound(const Problem& problem, const Model& model)
    : richer_(with_starts(problem, {})),
      refit_(with_starts(problem, model)),
      player_(richer_),
      search_(refit_, richer_, most_witness_classes(problem),
              [](const Problem& of, std::size_t k) {
                return std::make_unique<Search>(of, k, Matrix());
              }),
      model_(problem.from_model(model)) {}

Query WitnessBound::dual_query(double fraction, TransportDetail detail) const {
  return wasserstein::transport_query(QueryKind::kDual, {player_, model_}, {player_, witness_},
                                      fraction, detail, Mover::kWitness);
}

void WitnessBound::add_queries(std::vector<Query>& queries) {
  if (duals_.empty()) {
    return search_.add_queries(queries);
  }
  queries.insert(queries.end(), duals_.begin(), duals_.end());
}

void WitnessBound::accept(std::span<const double> sums) {
  const Problem& problem = richer_;
  const auto rows = static_cast<double>(problem.totals.rows);
  if (duals_.empty()) {
    search_.accept(sums);
    if (!search_.done()) {
      return;
    }
    if (const std::optional<Solution> witness = search_.witness()) {
      witness_ = player_.map.constrained(witness->theta);
      duals_ = {dual_query(1, TransportDetail::kValue),
                dual_query(std::min(1.0, kMatrixRows / std::min(rows, problem.totals.units)),
                           TransportDetail::kMatrices)};
    }
    done_ = duals_.empty();
    return;
  }
  done_ = true;
  const wasserstein::Reading dual = player_.read(duals_[0], sums);
  const wasserstein::Reading sample = player_.read(duals_[1], sums);

  // The witness was fitted to these rows, so the dual on them is too high by what chance gains.
  // At worst a group's rows are as one.
  wasserstein::Descent climb(player_, witness_);
  climb.accept(sample);
  const double by_chance = climb.gain_by_chance() * sample.rows / dual.rows;
  const double group_size = problem.totals.weight / problem.totals.units;
  const double unit = problem.scale * problem.scale;
  if (std::isfinite(dual.value + dual.std_error + by_chance)) {
    estimate_ = {unit * (dual.value - by_chance),
                 unit * 2 * dual.std_error * std::sqrt(group_size)};
  }
}

}  // namespace wmlr
