// What the update rules share, and gradient EM.
#include "optimize/steps.hpp"

namespace wmlr {

Parameters known_class_information(const Problem& problem, const Parameters& theta,
                                   const Evaluation& at) {
  Parameters information(theta.rows(), theta.cols());
  information.topRows(problem.terms()).rowwise() =
      at.mass.cwiseQuotient(problem.sigmas(theta).cwiseAbs2());
  information.row(problem.sigma_row()) = 2 * at.mass;
  information.bottomRows(problem.class_terms()).rowwise() = at.unit_mass.cwiseMax(at.prior_mass);
  return information;
}

Parameters natural_step(const Problem& problem, const Parameters& information, Parameters force) {
  for (Index row = 0; row < force.rows(); ++row) {
    const bool coefficient = row < problem.terms();
    const bool noise = row == problem.sigma_row();
    const double pooled = force.row(row).sum() / information.row(row).sum();
    if (noise ? problem.sigma_fixed() : !coefficient && problem.symmetric()) {
      force.row(row).setZero();
    } else if (coefficient && problem.symmetric()) {
      force.row(row) << pooled, -pooled;
    } else if (noise ? problem.sigma_tied() : coefficient && row >= problem.basis.own) {
      force.row(row).setConstant(pooled);
    } else {
      force.row(row).array() /= information.row(row).array();
    }
  }
  return force;
}

Parameters gem_step(const Problem& problem, const Parameters& theta, const Evaluation& at) {
  Parameters step = natural_step(problem, known_class_information(problem, theta, at), at.gradient);
  // The natural step in log σ is (v − 1)/2, where v is the mean of z².
  auto noise = step.row(problem.sigma_row()).array();
  noise = (1 + 2 * noise).max(1e-30).log() / 2;
  if (!problem.symmetric()) {
    step.row(problem.class_row()) = at.unit_mass.cwiseQuotient(at.prior_mass).array().log();
  }
  return step;
}

}  // namespace wmlr
