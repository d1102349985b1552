#include "estimate/search/finish.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/optimize/penalty.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {

using namespace tuning;

Finish::Finish(const Problem& problem, const Climb& winner)
    : problem_(&problem),
      start_(winner.theta()),
      winner_(winner),
      climb_(winner),
      collapsed_(start_.row(problem.sigma_row()).array() - std::log(kCollapse)),
      floors_(RowVector::Constant(start_.cols(), problem.log_sigma_floor())) {
  climb_.drop_penalty();
  // A class as narrow as the grid can show may be exact, unless the other classes make ties common.
  const RowVector sigmas = problem.sigmas(problem.regressions(start_));
  const double finest = kAtResolution * std::exp(problem.log_sigma_resolution);
  const bool ties_are_rare = sigmas.maxCoeff() > kCollapse * finest ||
                             sigmas.maxCoeff() < std::min(finest, kNoiselessSigma);
  for (Index j = 0; j < sigmas.size(); ++j) {
    if ((sigmas[j] < finest && ties_are_rare) || sigmas.size() == 1 || problem.sigma_tied()) {
      collapsed_[j] = -HUGE_VAL;
    }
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

  const RowVector held = problem_->regressions(start_).row(problem_->sigma_row());
  const RowVector now = problem_->regressions(climb_.theta()).row(problem_->sigma_row());
  const RowVector before = floors_;
  for (Index j = 0; j < now.size(); ++j) {
    if (now[j] < collapsed_[j]) {
      floors_[j] = held[j];
    }
  }
  if (floors_ != before) {
    climb_ = Climb(*problem_, climb_.rule(), start_, {.log_sigma_floors = floors_});
  } else if (climb_.emptied() && climb_.recent_gain(1) < kSettledGain) {
    emptied_ = true;
  } else if (climb_.emptied() &&
             rounds_ < problem_->options.max_iterations.value_or(kDefaultIterations)) {
    park_emptiest();
  } else if (climb_.failed() || sigma_formula_collapsed()) {
    refused_ = climb_.refused();
    climb_ = winner_;
    gave_up_ = true;
  }
}

// Where a formula lets σ vanish in a few rows, the plain likelihood rises without end.
bool Finish::sigma_formula_collapsed() const {
  const Matrix change =
      (climb_.theta() - start_).middleRows(problem_->sigma_slope_row(), problem_->sigma_slopes());
  return (Matrix(problem_->sigma_contrasts * change).array().abs() > 3 * std::log(kCollapse)).any();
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
  collapsed_[empty] = collapsed_[largest];
  floors_[empty] = floors_[largest];
  climb_ = Climb(*problem_, climb_.rule(), theta, {.log_sigma_floors = floors_});
}

double Finish::penalised_value() const {
  const Solution plain = solution();
  const double least = problem_->regressions(plain.theta).row(problem_->sigma_row()).minCoeff();
  if (!plain.held.empty() || least <= problem_->log_sigma_resolution) {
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
  for (Index j = 0; j < problem_->components(start_); ++j) {
    if (solution.theta(problem_->sigma_row(), j) < floors_[j] + 1e-6 && !problem_->sigma_fixed() &&
        !is_empty(*problem_, solution.mass[j])) {
      solution.held.push_back(j);
    }
  }
  solution.history = climb_.history();
  solution.gave_up = gave_up_;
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
