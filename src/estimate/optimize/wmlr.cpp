// One round of the minimax game between a model θ and a critic φ = t·∂ log p_θ(y | x)/∂θ.
//
// The critic's tilt t raises the gap G = E_data φ − E_model φ, less the penalty ½ E_model φ², and
// the model lowers G. A round brings back, with φ held still,
//   g = ∂G/∂t                 from the data's rows, and
//   p = ∂ E_model φ/∂θ = F t  from the model's own samples, moved along the map y + ∂φ/∂y,
// where F is the model's Fisher information. Then both players step:
//   strength   s = G / t·p    the multiple of this critic that does best
//   model      θ += s t       its natural gradient, F⁻¹ s p
//   critic     t = D⁻¹ (g − s p)   ascent on what that move leaves of the gap.
// So the model follows the critic that the request carried, and stands still if that is 0.
#include <algorithm>
#include <cmath>

#include "estimate/optimize/update_rule.hpp"

namespace wmlr {
namespace {

// What the critic's linear form can bear: this many σ_j in b_j, and half as much in log σ_j and
// η_j.
constexpr double kReach = 2;

// t·F t is at most t·D t. Quadrature cannot be trusted for a share below this.
constexpr double kLeastInformationShare = 0.05;

constexpr double kLeastVarianceRatio = 0.06;  // In one step.

// Cuts each part of a tilt to its reach. Tied parts are cut alike.
Parameters within_reach(const Problem& problem, const Parameters& theta, Parameters tilt) {
  auto lines = tilt.topRows(problem.terms());
  RowVector factors =
      (kReach * problem.index_units(theta).array() / lines.colwise().norm().array().max(1e-300))
          .min(1);
  if (problem.lines_tied()) {
    factors.setConstant(factors.minCoeff());
  }
  lines *= factors.asDiagonal();
  auto rest = tilt.bottomRows(problem.height() - problem.terms());
  rest = rest.cwiseMin(kReach / 2).cwiseMax(-kReach / 2);
  return tilt;
}

// The largest multiple of a tilt that is within reach.
double room_for(const Problem& problem, const Parameters& theta, const Parameters& tilt) {
  const double lines = tilt.topRows(problem.terms())
                           .colwise()
                           .norm()
                           .cwiseQuotient(problem.index_units(theta))
                           .maxCoeff();
  const double rest = tilt.bottomRows(problem.height() - problem.terms()).cwiseAbs().maxCoeff();
  return kReach / std::max(lines, 2 * rest);
}

Proposal minimax_round(const Problem& problem, const Matrix& state, const Evaluation& at) {
  const Parameters theta = state.leftCols(state.cols() / 2);
  const Parameters t = state.rightCols(state.cols() / 2);
  // The model's own samples of a class number Σ π_j, which may exceed its share of the data.
  Parameters d = at.information;
  d.topRows(problem.class_row()) *=
      at.prior_mass.cwiseQuotient(at.unit_mass).cwiseMax(1).asDiagonal();
  const Parameters ascent = problem.map.natural_step(d, at.gradient);
  const Parameters transport = problem.map.natural_step(d, at.pull);

  const double gap = t.cwiseProduct(at.gradient).sum();
  const double variance = std::max(t.cwiseProduct(at.pull).sum(),
                                   kLeastInformationShare * t.cwiseAbs2().cwiseProduct(d).sum());
  const double room = room_for(problem, theta, t);
  const double best_strength = variance > 0 ? std::clamp(gap / variance, -room, room) : 0;

  const auto step_at = [=, &problem, floors = at.log_sigma_floors](double strength) {
    Parameters move = strength * t;
    // A tilt t of z² − 1 multiplies the variance by 1 + 2t.
    auto noise = move.row(problem.sigma_row()).array();
    noise = (2 * noise).max(kLeastVarianceRatio - 1).log1p() / 2;
    Parameters tilt = within_reach(problem, theta, ascent - strength * transport);
    // The critic asks for nothing beyond a bound, or the model could never come to rest on one.
    for (Index row = problem.sigma_row(); row < problem.class_row(); ++row) {
      const RowVector lowest =
          row == problem.sigma_row()
              ? floors
              : RowVector::Constant(floors.size(), problem.map.rule(row).lowest);
      const RowVector moved = theta.row(row) + move.row(row);
      tilt.row(row) = tilt.row(row)
                          .array()
                          .max((lowest - moved).array().min(0))
                          .min((problem.map.rule(row).highest - moved.array()).max(0));
    }

    Matrix change(move.rows(), 2 * move.cols());
    change << move, tilt - t;
    return change;
  };
  return {step_at(1), [=](double share) { return step_at(share * best_strength); }};
}

}  // namespace

const UpdateRule kWmlr = {.query = [](const Problem&) { return QueryKind::kCritic; },
                          .propose = minimax_round,
                          .linear_within = 0.1};

}  // namespace wmlr
