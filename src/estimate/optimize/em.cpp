// EM's M-step, written as a change from the current parameters. The right-hand sides are then sums
// of residuals, which keep their precision however well a line fits.
#include <algorithm>
#include <cmath>
#include <vector>

#include "estimate/optimize/update_rule.hpp"

namespace wmlr {
namespace {

// A share of the pooled Gram matrix, for a class whose rows leave some coefficient free.
constexpr double kRidge = 1e-10;

// The most that a Newton step may change a class's log odds, per deviation of a covariate.
constexpr double kLongestClassStep = 2;

// Each fills the step in b, and how far that step lowers Σ w z². False if singular.

bool fit_separately(const Problem& problem, const Parameters& theta, const Evaluation& at,
                    Parameters& step, RowVector& fitted) {
  const Index size = problem.terms();
  for (Index j = 0; j < problem.components(theta); ++j) {
    const Vector moment = at.centred_moment(j);
    Matrix change = moment;
    Matrix gram = at.centred_gram(j);
    gram += kRidge * at.mass[j] * problem.moments.topLeftCorner(size, size);
    if (!solve_definite(gram, change)) {
      return false;
    }
    fitted[j] = moment.dot(change.col(0));
    step.col(j).head(size) = problem.index_units(theta)[j] * (problem.from_centred * change.col(0));
  }
  return true;
}

Matrix line_information(const Problem& problem, const Parameters& theta, const Evaluation& at,
                        Index j) {
  Matrix gram =
      problem.basis.in_columns.transpose() * at.centred_gram(j) * problem.basis.in_columns;
  gram.diagonal().array() += kRidge * at.mass[j];
  return gram / std::pow(problem.index_units(theta)[j], 2);
}

bool fit_restricted(const Problem& problem, const Parameters& theta, const Evaluation& at,
                    Parameters& step, RowVector& fitted) {
  const Index size = problem.terms();
  const Index k = problem.components(theta);
  Matrix information = Matrix::Zero(k * size, k * size);
  for (Index j = 0; j < k; ++j) {
    information.block(j * size, j * size, size, size) = line_information(problem, theta, at, j);
  }
  Matrix change = at.gradient.topLeftCorner(size, k);
  const bool solved = problem.map.restrictions()->solve(information, change);
  const Matrix curved = Vector(information * Vector(change.reshaped())).reshaped(size, k);
  fitted.head(k) =
      change.cwiseProduct(2 * at.gradient.topLeftCorner(size, k) - curved).colwise().sum();
  step.leftCols(k) = change;
  return solved;
}

// Eliminates each class's own coefficients, solves for the shared ones, and substitutes back.
bool fit_jointly(const Problem& problem, const Parameters& theta, const Evaluation& at,
                 Parameters& step, RowVector& fitted) {
  const Index size = problem.terms();
  const Index own = problem.basis.own;
  const Index shared = size - own;
  std::vector<Matrix> grams;
  std::vector<Matrix> eliminated;
  Matrix reduced = Matrix::Zero(shared, shared + 1);
  for (Index j = 0; j < problem.components(theta); ++j) {
    Matrix system(size, size + 1);
    system << line_information(problem, theta, at, j), at.gradient.col(j).head(size);
    eliminated.emplace_back(system.topRightCorner(own, shared + 1));
    if (!solve_definite(system.topLeftCorner(own, own), eliminated.back())) {
      return false;
    }
    reduced += system.bottomRightCorner(shared, shared + 1) -
               system.bottomLeftCorner(shared, own) * eliminated.back();
    grams.emplace_back(system.leftCols(size));
  }
  Matrix common = reduced.rightCols(1);
  if (!solve_definite(reduced.leftCols(shared), common)) {
    return false;
  }
  for (Index j = 0; j < problem.components(theta); ++j) {
    const Matrix& part = eliminated[to_size(j)];
    Vector change(size);
    change << part.rightCols(1) - part.leftCols(shared) * common, common;
    fitted[j] = change.dot(2 * at.gradient.col(j).head(size) - grams[to_size(j)] * change);
    step.col(j).head(size) = change;
  }
  return true;
}

void fit_classes(const Problem& problem, const Evaluation& at, Parameters& step) {
  Matrix information = at.class_information();
  information.diagonal().array() +=
      1e-8 * at.unit_mass.sum();             // Adding to every η changes nothing.
  for (Index j = 0; j < step.cols(); ++j) {  // The penalty's share.
    information.diagonal()[j * problem.class_terms()] +=
        at.information(problem.class_row(), j) - std::max(at.unit_mass[j], at.prior_mass[j]);
  }
  Matrix change = Matrix(at.gradient.bottomRows(problem.class_terms())).reshaped();
  if (solve_definite(information, change)) {
    change *= std::min(1.0, kLongestClassStep / change.cwiseAbs().maxCoeff());
    change.resize(problem.class_terms(), step.cols());
    step.bottomRows(problem.class_terms()) = change.colwise() - change.rowwise().mean();
  }
}

// Weighted least squares, then σ at the new b. In a family of counts that is one step of Fisher
// scoring. A class formula takes one Newton step.
Proposal em_step(const Problem& problem, const Matrix& theta, const Evaluation& at) {
  Parameters lines = Parameters::Zero(problem.terms(), theta.cols());
  RowVector fitted = RowVector::Zero(theta.cols());
  const auto fit = problem.from_centred.size() > 0 ? fit_separately
                   : problem.map.restrictions()    ? fit_restricted
                                                   : fit_jointly;
  if (problem.symmetric()) {
    // Both classes share one Gram matrix, the identity, so the natural step in b is exact.
    lines = problem.map.natural_step(at.information, at.gradient).topRows(problem.terms());
    fitted[0] = lines.col(0).dot(at.gradient.col(0).head(problem.terms()));
  } else if (!fit(problem, theta, at, lines, fitted)) {
    lines.setConstant(NAN);
  }
  Parameters step = gradient_em_step(problem, theta, at, fitted);
  step.topRows(problem.terms()) = lines;
  limit_count_steps(problem, step);
  if (problem.dimensions.covariates > 0) {
    fit_classes(problem, at, step);
  }
  return {step};
}

}  // namespace

const UpdateRule kEm = {.query =
                            [](const Problem& problem) {
                              return problem.symmetric() ? QueryKind::kGradient
                                                         : QueryKind::kStatistics;
                            },
                        .propose = em_step,
                        .linear_within = 0.3};

}  // namespace wmlr
