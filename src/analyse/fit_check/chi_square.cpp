#include "analyse/fit_check/chi_square.hpp"

#include <utility>

namespace wmlr {
namespace {

// What is left of a feature below this share of its variance is a few rare rows, and the terms of
// second order in the fit's error. Neither is normal.
constexpr double kLeastVariance = 0.02;

Vector inverse_deviations(const Matrix& covariance) {
  const Vector variances = covariance.diagonal();
  return (variances.array() > 0).select(variances.cwiseSqrt().cwiseInverse(), 0);
}

// R with R Rᵀ the inverse of the matrix, over its eigenvalues above `least`.
Matrix inverse_root(const Matrix& matrix, double least) {
  if (matrix.size() == 0) {
    return {};
  }
  const auto [values, vectors] = eigen_decomposition(matrix);
  const Index kept = (values.array() > least).count();
  return vectors.rightCols(kept) * values.tail(kept).cwiseSqrt().cwiseInverse().asDiagonal();
}

Matrix rescaled(const Vector& factors, const Matrix& covariance) {
  return factors.asDiagonal() * covariance * factors.asDiagonal();
}

}  // namespace

Gaps::Gaps(Vector gaps, Matrix covariance)
    : per_unit_(inverse_deviations(covariance)),
      gaps_(std::move(gaps)),
      covariance_(std::move(covariance)) {
  gaps_.array() *= per_unit_.array();
  covariance_ = rescaled(per_unit_, covariance_);
}

void Gaps::project_out(const Matrix& response) {
  const Vector units = (per_unit_.array() > 0).select(per_unit_.cwiseInverse(), 0);
  const Matrix left = Matrix::Identity(gaps_.size(), gaps_.size()) -
                      Matrix(per_unit_.asDiagonal() * response * units.asDiagonal());
  gaps_ = left * Vector(gaps_);
  covariance_ = Matrix(left * covariance_) * Matrix(left.transpose());
}

void Gaps::add_covariance(const Matrix& extra) { covariance_ += rescaled(per_unit_, extra); }

Matrix Gaps::whitening(const std::vector<Index>& features) const {
  return inverse_root(covariance_(features, features), kLeastVariance);
}

ChiSquare Gaps::test(const std::vector<Index>& features) const {
  const Vector white = whitening(features).transpose() * Vector(gaps_(features));
  return {white.squaredNorm(), to_size(white.size())};
}

void Gaps::condition_on(const std::vector<Index>& features) {
  const Matrix root = whitening(features);
  const Matrix loadings = Matrix(covariance_(Eigen::indexing::all, features)) * root;
  gaps_ -= loadings * Vector(root.transpose() * Vector(gaps_(features)));
  covariance_ -= Matrix(loadings * Matrix(loadings.transpose()));
}

Matrix pseudo_inverse(const Matrix& covariance) {
  const Vector factors = inverse_deviations(covariance);
  const Matrix root = inverse_root(rescaled(factors, covariance), 1e-10);
  return rescaled(factors, root * Matrix(root.transpose()));
}

}  // namespace wmlr
