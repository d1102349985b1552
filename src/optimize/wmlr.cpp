#include "optimize/wmlr.hpp"

#include <algorithm>
#include <cmath>

#include "optimize/steps.hpp"

namespace wmlr {
namespace {

// What the critic's linear form can bear: this many σ_j in b_j, and half as much in log σ_j and
// η_j.
constexpr double kReach = 2;

// t·F t is at most t·D t. Quadrature cannot be trusted for a share below this.
constexpr double kLeastInformation = 0.05;

constexpr double kLeastVarianceRatio = 0.06;  // In one step.

// Cuts each part of a tilt to its reach. Tied parts are cut alike.
Parameters within_reach(const Problem& problem, const Parameters& theta, Parameters tilt) {
  auto lines = tilt.topRows(problem.terms());
  RowVector factors =
      (kReach * problem.sigmas(theta).array() / lines.colwise().norm().array().max(1e-300)).min(1);
  if (problem.basis.own < problem.terms()) {
    factors.setConstant(factors.minCoeff());
  }
  lines *= factors.asDiagonal();
  auto rest = tilt.bottomRows(1 + problem.class_terms());
  rest = rest.cwiseMin(kReach / 2).cwiseMax(-kReach / 2);
  return tilt;
}

// The largest multiple of a tilt that is within reach.
double room_for(const Problem& problem, const Parameters& theta, const Parameters& tilt) {
  const double lines = tilt.topRows(problem.terms())
                           .colwise()
                           .norm()
                           .cwiseQuotient(problem.sigmas(theta))
                           .maxCoeff();
  const double rest = tilt.bottomRows(1 + problem.class_terms()).cwiseAbs().maxCoeff();
  return kReach / std::max(lines, 2 * rest);
}

}  // namespace

MinimaxRound::MinimaxRound(const Problem& problem, const Matrix& state, const Evaluation& at)
    : problem_(&problem),
      theta_(state.leftCols(state.cols() / 2)),
      tilt_(state.rightCols(state.cols() / 2)) {
  Parameters information = known_class_information(problem, theta_, at);
  // The model's own samples of a class number Σ π_j, which may exceed its share of the data.
  information.topRows(problem.class_row()) *=
      at.prior_mass.cwiseQuotient(at.unit_mass).cwiseMax(1).asDiagonal();
  ascent_ = natural_step(problem, information, at.gradient);
  transport_ = natural_step(problem, information, at.pull);

  const double variance =
      std::max(tilt_.cwiseProduct(at.pull).sum(),
               kLeastInformation * tilt_.cwiseAbs2().cwiseProduct(information).sum());
  if (variance > 0) {
    const double room = room_for(problem, theta_, tilt_);
    best_strength_ = std::clamp(tilt_.cwiseProduct(at.gradient).sum() / variance, -room, room);
  }
}

Matrix MinimaxRound::step(double strength) const {
  const Problem& problem = *problem_;
  Parameters move = strength * tilt_;
  // A tilt t of z² − 1 multiplies the variance by 1 + 2t.
  auto noise = move.row(problem.sigma_row()).array();
  noise = (2 * noise).max(kLeastVarianceRatio - 1).log1p() / 2;

  Parameters tilt = within_reach(problem, theta_, ascent_ - strength * transport_);
  // The critic asks for no σ under the floor, or the model could never come to rest on it.
  if (!problem.sigma_fixed()) {
    const auto above = problem.log_sigma_floor - theta_.row(problem.sigma_row()).array() - noise;
    tilt.row(problem.sigma_row()) = tilt.row(problem.sigma_row()).array().max(above.min(0));
  }
  Matrix change(move.rows(), 2 * move.cols());
  change << move, tilt - tilt_;
  return change;
}

}  // namespace wmlr
