#include "estimate/search/finish.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/optimize/penalty.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {

using namespace tuning;

namespace {

// A row for each response, and a column for each class but a point mass.
Matrix log_sigmas(const Problem& problem, const Parameters& theta) {
  std::vector<Index> rows;
  for (const Problem& response : problem.responses()) {
    rows.push_back(response.row_in_whole(response.sigma_row()));
  }
  return problem.regressions(theta)(rows, Eigen::indexing::all);
}

}  // namespace

Finish::Finish(const Problem& problem, const Climb& winner)
    : problem_(&problem),
      start_(winner.theta()),
      winner_(winner),
      climb_(winner),
      collapsed_(log_sigmas(problem, start_).array() - std::log(kCollapse)),
      floors_(collapsed_.rows(), start_.cols()),
      pinned_(Parameters::Constant(start_.rows(), start_.cols(), NAN)) {
  climb_.drop_penalty();

  // A class as narrow as the grid can show may be exact, unless the other classes make ties common.
  for (Index line = 0; const Problem& response : problem.responses()) {
    floors_.row(line).setConstant(response.log_sigma_floor());
    const RowVector sigmas = log_sigmas(problem, start_).row(line).array().exp();
    const double finest = kAtResolution * std::exp(response.log_sigma_resolution);
    const bool ties_are_rare = sigmas.maxCoeff() > kCollapse * finest ||
                               sigmas.maxCoeff() < std::min(finest, kNoiselessSigma);
    for (Index j = 0; j < sigmas.size(); ++j) {
      if ((sigmas[j] < finest && ties_are_rare) || sigmas.size() == 1 || response.sigma_tied()) {
        collapsed_(line, j) = -HUGE_VAL;
      }
    }
    ++line;
  }
}

Ending Finish::ending() const {
  return gave_up_ || emptied_ ? Ending::kFlat
                              : ending_of(*problem_, climb_, problem_->options.tolerance);
}

void Finish::accept(std::span<const double>& sums) {
  const std::size_t size = climb_.reply_size();
  climb_.accept(std::exchange(sums, sums.subspan(size)).first(size));
  ++rounds_;

  const Matrix before = floors_;
  auto floors = floors_.leftCols(collapsed_.cols());
  floors = (log_sigmas(*problem_, climb_.theta()).array() < collapsed_.array())
               .select(log_sigmas(*problem_, start_), floors);
  if (pin_collapsed_formulas() || floors_ != before) {
    climb_ =
        Climb(*problem_, climb_.rule(), start_, {.log_sigma_floors = floors_, .pinned = pinned_});
  } else if (climb_.emptied() && climb_.recent_gain(1) < kSettledGain) {
    emptied_ = true;
  } else if (climb_.emptied() &&
             rounds_ < problem_->options.max_iterations.value_or(kDefaultIterations)) {
    park_emptiest();
  } else if (climb_.failed()) {
    refused_ = climb_.refused();
    climb_ = winner_;
    gave_up_ = true;
  }
}

// Where a formula lets σ vanish in a few rows, the plain likelihood rises without end. So that
// class keeps the winner's σ and slopes. Returns whether there was such a class.
bool Finish::pin_collapsed_formulas() {
  bool found = false;
  for (Index line = 0; const Problem& response : problem_->responses()) {
    const ParameterFormula* formula = response.formula_of(response.sigma_row());
    for (Index j = 0; formula != nullptr && j < collapsed_.cols(); ++j) {
      const Index sigma = response.row_in_whole(response.sigma_row());
      const auto slopes =
          Eigen::seqN(response.row_in_whole(response.slope_row()), formula->contrasts.cols());
      const Vector change = climb_.theta()(slopes, j) - start_(slopes, j);
      if ((Vector(formula->contrasts * change).array().abs() > 3 * std::log(kCollapse)).any()) {
        floors_(line, j) = pinned_(sigma, j) = start_(sigma, j);
        pinned_(slopes, j) = start_(slopes, j);
        found = true;
      }
    }
    ++line;
  }
  return found;
}

// A class without rows has no step, which would stop the others short of their maximum. As a copy
// of the largest class, with a weight too small to matter, it takes that class's steps.
void Finish::park_emptiest() {
  Parameters theta = climb_.theta();
  const RowVector mass = climb_.mass().head(problem_->components(theta));
  Index empty = 0;
  Index largest = 0;
  mass.minCoeff(&empty);
  mass.maxCoeff(&largest);
  const double share = kParkedRows * std::min(1.0, problem_->evidence_weight) / mass[largest];
  for (Parameters* model : {&theta, &start_}) {
    model->col(empty) = model->col(largest);
    (*model)(problem_->class_row(), empty) += std::log(share);
  }
  collapsed_.col(empty) = collapsed_.col(largest);
  pinned_.col(empty) = pinned_.col(largest);
  floors_.col(empty) = floors_.col(largest);
  climb_ = Climb(*problem_, climb_.rule(), theta, {.log_sigma_floors = floors_, .pinned = pinned_});
}

double Finish::penalised_value() const {
  const Solution plain = solution();
  const auto is_unresolved = [&plain](const Problem& response) {
    return response.regressions(response.part_of(plain.theta))
               .row(response.sigma_row())
               .minCoeff() <= response.log_sigma_resolution;
  };
  if (!plain.held.empty() || std::ranges::any_of(problem_->responses(), is_unresolved)) {
    return -HUGE_VAL;
  }
  return climb_.log_likelihood() - Penalty(*problem_, climb_.theta()).value;
}

Solution Finish::solution() const {
  const Ending end = ending();
  const bool evaluated = climb_.mass().size() > 0;
  Solution solution;
  solution.theta = end == Ending::kConverged ? climb_.next_theta() : climb_.theta();
  solution.mass = (evaluated ? climb_ : winner_).mass();
  solution.unit_mass = (evaluated ? climb_ : winner_).unit_mass();
  const Matrix ends = log_sigmas(*problem_, solution.theta);
  solution.held_in_response.resize(to_size(ends.rows()));
  for (Index j = 0; j < ends.cols(); ++j) {
    for (Index line = 0; const Problem& response : problem_->responses()) {
      if (ends(line, j) < floors_(line, j) + 1e-6 && !response.sigma_fixed() &&
          !is_empty(*problem_, solution.mass[j])) {
        solution.held_in_response[to_size(line)].push_back(j);
        solution.held.push_back(j);
      }
      ++line;
    }
  }
  solution.history = climb_.history();
  solution.gave_up = gave_up_ || pinned_.array().isFinite().any();
  solution.converged = !gave_up_ && (end == Ending::kConverged || end == Ending::kFlat);
  if (gave_up_) {
    solution.termination = {"no-maximum", {}};
  } else if (emptied_) {
    solution.termination = {"emptied-component", {}};
  } else if (end == Ending::kConverged) {
    solution.termination = {"parameters-settled",
                            {.values = {{"tolerance", problem_->options.tolerance}}}};
  } else if (end == Ending::kOutOfRounds) {
    solution.termination = {"iteration-limit", {.values = {{"iterations", climb_.rounds()}}}};
  } else {
    solution.termination = {end == Ending::kFlat ? "likelihood-settled" : "smaller-k-better", {}};
  }
  return solution;
}

}  // namespace wmlr
