#include "estimate/optimize/penalty.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace wmlr {
namespace {

constexpr double kPooledRows = 2;  // ν

using Array = Eigen::Array<double, 1, Eigen::Dynamic>;

// Each component's σ_j, the row of θ that sets it, and the derivative of log σ_j in that row.
struct Noise {
  Array sigma;
  Index row;
  Array slope;
};

// A single line of counts is at least as noisy as the family's narrowest law.
std::optional<Noise> free_noise(const Problem& problem, const Parameters& theta) {
  const Index lines = problem.components(theta);
  if (!problem.sigma_fixed()) {
    return Noise{problem.sigmas(theta).head(lines), problem.sigma_row(), Array::Ones(lines)};
  }
  const Family& family = problem.family;
  if (family.traits.shapes.empty() || !family.traits.shapes[0].sets_spread) {
    return std::nullopt;
  }
  const double unit = std::max(
      problem.scale, family.working_noise(problem.typical_count(problem.family_shape(0).highest)));
  Noise noise{Array(lines), problem.shape_row(), Array(lines)};
  for (Index j = 0; j < lines; ++j) {
    const Conditional at =
        problem.typical_count(unlinked(problem.family_shape(0).link, theta(noise.row, j)));
    noise.sigma[j] = family.working_noise(at) / unit;
    noise.slope[j] = family.noise_slope(at);
  }
  return noise;
}

// Each component's log I, and under it the derivative in the link of each shape. The classes of a
// sharp family share its shapes, so equal columns are worked out once.
Matrix log_sharpness(const Problem& problem, const Parameters& theta) {
  constexpr double kStep = 1e-5;
  const Index shapes = problem.family.traits.has_sigma ? problem.family_shapes() : 0;
  const Matrix links = problem.regressions(theta).middleRows(problem.shape_row(), shapes);
  const auto at = [&problem](const Vector& own) {
    return problem.family.log_sharpness({.shapes = problem.family.shapes_from(own.data())});
  };
  Matrix found = Matrix::Zero(1 + shapes, links.cols());
  for (Index j = 0; shapes > 0 && j < links.cols(); ++j) {
    if (j > 0 && links.col(j) == links.col(j - 1)) {
      found.col(j) = found.col(j - 1);
      continue;
    }
    found(0, j) = at(links.col(j));
    for (Index s = 0; s < shapes; ++s) {
      const Vector step = kStep * Vector::Unit(shapes, s);
      found(1 + s, j) = (at(links.col(j) + step) - at(links.col(j) - step)) / (2 * kStep);
    }
  }
  return found;
}

}  // namespace

double rows_to_be_exact(Index coefficients) { return 3 * static_cast<double>(coefficients + 2); }

Penalty::Penalty(const Problem& problem, const Parameters& theta)
    : gradient(Parameters::Zero(theta.rows(), theta.cols())), information(gradient) {
  if (problem.is_joint()) {
    // Each response's penalty has the term for the weights, which is to count only once.
    for (const Problem& part : problem.parts) {
      const double times = &part == problem.parts.data() ? 2.0 - std::ssize(problem.parts) : 1;
      const Penalty own(part, part.part_of(theta));
      value += times * own.value;
      gradient(part.rows_in_whole, Eigen::indexing::all) += times * own.gradient;
      information(part.rows_in_whole, Eigen::indexing::all) += times * own.information;
    }
    return;
  }
  if ((theta.cols() == 1 && problem.shapes == 0) || problem.symmetric()) {
    return;
  }
  const auto k = static_cast<double>(theta.cols());
  const Array prior = problem.priors(theta).array().max(1e-100);
  value = -(k * prior).log().sum();
  gradient.row(problem.class_row()) = k * prior - 1;
  information.row(problem.class_row()) = (k * prior).max(1);

  if (const std::optional<Noise> noise = free_noise(problem, theta)) {
    const auto d = static_cast<double>(problem.basis.own);
    const double most = rows_to_be_exact(problem.basis.own);
    const Index lines = problem.components(theta);
    const Array weight = prior.head(lines) / prior.head(lines).sum();
    const Array variance = noise->sigma.square();
    const Array share = weight * variance / (weight * variance).sum();  // ∂ log s²/∂ log σ_j²
    const Array rho = (weight * variance).sum() / variance;
    const Array inner = 1 + kPooledRows / most * (rho - rho.log() - 1);
    const Array added_rows = kPooledRows / inner;
    const Array slope = added_rows * (rho - 1) / 2;  // In log ρ_j.
    const Matrix sharpness = log_sharpness(problem, theta);
    const Array precision = sharpness.row(0).array().exp() / variance;
    const Array of_precision = d / 2 / (1 + 1 / precision);  // In its log.
    value += (most * inner.log() + d * ((1 + precision) / 2).log()).sum() / 2;
    for (Index s = 1; s < sharpness.rows(); ++s) {
      gradient.row(problem.shape_row() + s - 1).head(lines) =
          of_precision * sharpness.row(s).array();
    }
    gradient.row(noise->row).head(lines) =
        2 * (slope.sum() * share - slope - of_precision) * noise->slope;
    gradient.row(problem.class_row()).head(lines).array() += slope.sum() * (share - weight);
    information.row(noise->row).head(lines) =
        2 * (added_rows + 2 * slope.sum() * share) * noise->slope.square();
  }
  for (const ParameterFormula& formula : problem.formulas) {
    const std::vector<Index> slopes = formula.slope_rows();
    const Matrix contrasts = formula.contrasts * Matrix(theta(slopes, Eigen::indexing::all));
    value += contrasts.squaredNorm() / 2;
    gradient(slopes, Eigen::indexing::all) = Matrix(formula.contrasts.transpose()) * contrasts;
    information(slopes, Eigen::indexing::all).colwise() =
        formula.contrasts.colwise().squaredNorm().transpose();
  }
  value *= problem.evidence_weight;
  gradient *= problem.evidence_weight;
  information = information.cwiseMax(0) * problem.evidence_weight;
}

double bounded_score(const Problem& problem, double penalised, std::size_t k) {
  constexpr double kFewestUnits = 10;  // Copies of a group's rows can outweigh the groups.
  const double units = problem.totals.units;
  const double distinct = std::max(units / problem.evidence_weight, std::min(units, kFewestUnits));
  return -2 * penalised / problem.evidence_weight +
         static_cast<double>(problem.free_parameters(k)) * std::log(distinct);
}

}  // namespace wmlr
