// Gradient EM: b += D⁻¹ gradient, with the exact update of σ and of the weights at the old b.
#include "optimize/update_rule.hpp"

namespace wmlr {

Parameters gradient_em_step(const Problem& problem, const Evaluation& at, const RowVector& fitted) {
  // Subtraction cannot resolve a variance or a weight that falls further than this in one step.
  constexpr double kLeastRatio = 1e-8;
  Parameters gradient = at.gradient;
  gradient.row(problem.sigma_row()) -= fitted;
  Parameters step = problem.map.natural_step(at.information, gradient);
  // The natural step in log σ is (v − 1)/2, where v is the mean of z².
  auto noise = step.row(problem.sigma_row()).array();
  noise = (1 + 2 * noise).max(kLeastRatio).log() / 2;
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
          return Proposal{gradient_em_step(problem, at, RowVector::Zero(theta.cols()))};
        },
    .linear_within = 0.3};

}  // namespace wmlr
