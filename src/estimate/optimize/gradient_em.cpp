// Gradient EM: b += D⁻¹ gradient, with the exact update of σ and of the weights at the old b.
#include "estimate/optimize/update_rule.hpp"

namespace wmlr {

void limit_count_steps(const Problem& problem, Parameters& step) {
  constexpr double kLongestStep = 2;  // The root mean square change in η.
  if (problem.family.traits.has_sigma) {
    return;
  }
  auto lines = step.topRows(problem.terms());
  RowVector factors =
      (kLongestStep / problem.scale / lines.colwise().norm().array().max(1e-300)).min(1);
  if (problem.lines_tied()) {
    factors.setConstant(factors.minCoeff());
  }
  lines *= factors.asDiagonal();
}

Parameters gradient_em_step(const Problem& problem, const Parameters& theta, const Evaluation& at,
                            const RowVector& fitted) {
  // Subtraction cannot resolve a variance or a weight that falls further than this in one step.
  constexpr double kLeastRatio = 1e-8;
  Parameters gradient = at.gradient;
  if (!problem.shares_effects()) {  // Or else σ is not the unit of all that the new line explains.
    gradient.row(problem.sigma_row()) -= fitted;
  }
  Parameters step = problem.map.natural_step(at.information, gradient);
  // The natural step in log σ is (v − 1)/2, where v is the mean of z².
  auto noise = step.row(problem.sigma_row()).array();
  noise = (1 + 2 * noise).max(kLeastRatio).log() / 2;
  // The link of a shape moves by at most 1, and an entry of Λ or γ by at most 1 more than its size.
  auto shapes = step.middleRows(problem.shape_row(), problem.shapes).array();
  Eigen::ArrayXXd reach = 1 + theta.middleRows(problem.shape_row(), problem.shapes).array().abs();
  reach.topRows(problem.family_shapes()) = 1;
  shapes = shapes.min(reach).max(-reach);
  limit_count_steps(problem, step);
  // Without a penalty, this is log(Σ w_j / Σ π_j).
  const RowVector units = at.information.row(problem.class_row()) -
                          at.unit_mass.cwiseMax(at.prior_mass) + at.prior_mass;
  step.row(problem.class_row()) = at.gradient.row(problem.class_row())
                                      .cwiseQuotient(units)
                                      .array()
                                      .max(kLeastRatio - 1)
                                      .log1p();
  return step;
}

const UpdateRule kGradientEm = {
    .query = [](const Problem&) { return QueryKind::kGradient; },
    .propose =
        [](const Problem& problem, const Matrix& theta, const Evaluation& at) {
          return Proposal{gradient_em_step(problem, theta, at, RowVector::Zero(theta.cols()))};
        },
    .linear_within = 0.3};

}  // namespace wmlr
