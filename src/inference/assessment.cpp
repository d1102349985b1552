#include "inference/assessment.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/components.hpp"
#include "inference/criteria.hpp"
#include "inference/information.hpp"
#include "inference/warnings.hpp"
#include "optimize/evaluation.hpp"
#include "passes/diagnostics.hpp"

namespace wmlr {
namespace {

Diagnostics diagnostics_of(const Problem& problem, const std::vector<Index>& order,
                           std::span<const double> sums) {
  using Layout = DiagnosticsLayout;
  const auto counts = [&sums](std::size_t start, std::size_t bins) {
    return std::vector<double>(&sums[start], &sums[start] + bins);
  };
  Diagnostics diagnostics;
  diagnostics.certainty = {0, 1, counts(Layout::kCertainty, Layout::kCertaintyBins)};
  for (const Index j : order) {
    diagnostics.residuals.push_back(
        {-Layout::kResidualRange, Layout::kResidualRange,
         counts(Layout::kResiduals + to_size(j) * Layout::kResidualBins, Layout::kResidualBins)});
  }
  if (to_size(problem.terms()) > problem.shape.predictors) {
    diagnostics.term_means.push_back(1);
    diagnostics.term_deviations.push_back(0);
  }
  for (std::size_t column = 0; column < problem.shape.predictors; ++column) {
    diagnostics.term_means.push_back(problem.totals.centre[column]);
    diagnostics.term_deviations.push_back(
        std::sqrt(problem.moments.diagonal()[to_index(column + 1)]));
  }
  return diagnostics;
}

}  // namespace

Assessment::Assessment(const Problem& problem, std::vector<Solution> solutions)
    : problem_(problem), solutions_(std::move(solutions)) {
  const auto rank = [this](const Solution& solution) {
    const Criteria criteria = criteria_of(solution, 0);
    return std::pair(criteria.degenerate, criteria.bic);
  };
  for (std::size_t index = 0; index < solutions_.size(); ++index) {
    chosen_ = rank(solutions_[index]) < rank(solutions_[chosen_]) ? index : chosen_;
    queries_.push_back(problem.query(QueryKind::kDiagnostics, solutions_[index].theta));
  }
  queries_.push_back(
      problem.query(wants_errors() ? QueryKind::kCurvature : QueryKind::kGradient, theta()));
  if (wants_errors()) {
    for (Query& query : information_queries(problem, theta())) {
      queries_.push_back(std::move(query));
    }
  }
}

// The usual theory of the likelihood holds only at a maximum inside the space of parameters.
bool Assessment::wants_errors() const {
  const bool on_floor = !problem_.sigma_fixed() && theta().row(problem_.sigma_row()).minCoeff() <
                                                       problem_.log_sigma_floor() + 1e-6;
  return problem_.options.covariance != Covariance::kNone &&
         problem_.options.method != Method::kWmlrPaper && !on_floor &&
         information_affordable(problem_, to_size(theta().cols()));
}

Criteria Assessment::criteria_of(const Solution& solution, double entropy) const {
  const std::size_t k = to_size(solution.theta.cols());
  const std::size_t parameters = problem_.free_parameters(k);
  const double bic = bayes_criterion(solution.log_likelihood, parameters, problem_.totals.units);
  return {k,
          parameters,
          solution.log_likelihood,
          akaike_criterion(solution.log_likelihood, parameters),
          bic,
          bic + 2 * entropy,
          entropy,
          !solution.sound || !duplicate_pairs(problem_, solution.theta).empty()};
}

void Assessment::complete(std::span<const double> sums, Model& model) {
  std::vector<std::span<const double>> replies;  // Each runs on to the end.
  for (const Query& query : queries_) {
    replies.push_back(sums);
    sums = sums.subspan(reply_size(query, problem_.shape));
  }
  const std::size_t fits = solutions_.size();
  Solution& chosen = solutions_[chosen_];
  const Evaluation at(problem_, chosen.theta, queries_[fits], replies[fits]);
  chosen.log_likelihood = at.log_likelihood;
  for (std::size_t index = 0; index < fits; ++index) {
    model.selection.push_back(
        criteria_of(solutions_[index], replies[index][DiagnosticsLayout::kEntropy]));
  }
  model.criteria = model.selection[chosen_];
  if (!problem_.options.k_max) {
    model.selection.clear();
  }

  const std::optional<Matrix> covariance =
      wants_errors() ? parameter_covariance(problem_, chosen.theta, at, replies[fits + 1])
                     : std::nullopt;
  const std::vector<Index> order = reporting_order(problem_, chosen.theta, at);
  model.components = components_of(problem_, chosen.theta, at, covariance);
  model.diagnostics = diagnostics_of(problem_, order, replies[chosen_]);
  model.observations = problem_.totals.units;
  model.converged = chosen.converged;
  model.termination = chosen.termination;
  model.search = chosen.search;
  model.history = chosen.history;
  chosen.theta = Parameters(chosen.theta(Eigen::all, order));
  // What the next k set aside might have been chosen.
  for (std::size_t index = chosen_; index < std::min(chosen_ + 2, fits); ++index) {
    const std::vector<std::string>& warnings = solutions_[index].warnings;
    model.warnings.insert(model.warnings.end(), warnings.begin(), warnings.end());
  }
  add_warnings(problem_, chosen.theta, model);
}

}  // namespace wmlr
