#include "analyse/fit_check/chi_square.hpp"

#include <utility>

namespace wmlr {
namespace {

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

// The covariance C becomes C − A Uᵀ − U Aᵀ, with U = C B − A (Bᵀ C B)/2.
void Gaps::project_out(const Matrix& a, const Matrix& b) {
  const Vector units = (per_unit_.array() > 0).select(per_unit_.cwiseInverse(), 0);
  const Matrix left = per_unit_.asDiagonal() * a;
  const Matrix right = units.asDiagonal() * b;
  gaps_ -= left * Vector(right.transpose() * gaps_);
  const Matrix along = times(covariance_, right);
  const Matrix u = along - times(left, times(right.transpose(), along)) / 2;
  const Matrix lost = times(left, u.transpose());
  covariance_ -= lost + lost.transpose();
}

void Gaps::add_covariance(const Matrix& extra) { covariance_ += rescaled(per_unit_, extra); }

ChiSquare Gaps::test(const std::vector<Index>& features) const {
  const auto [variances, gaps] = spectrum_along(covariance_(features, features), gaps_(features));
  const auto varies = variances.array() > kLeastVariance;
  return {varies.select(gaps.array().square() / variances.array(), 0).sum(),
          to_size(varies.count())};
}

void Gaps::condition_on(const std::vector<Index>& features) {
  const Matrix root = inverse_root(covariance_(features, features), kLeastVariance);
  const Matrix loadings = Matrix(covariance_(Eigen::indexing::all, features)) * root;
  gaps_ -= loadings * Vector(root.transpose() * Vector(gaps_(features)));
  covariance_ -= Matrix(loadings * Matrix(loadings.transpose()));
}

Matrix pseudo_inverse(const Matrix& covariance, double least) {
  const Vector factors = inverse_deviations(covariance);
  const Matrix root = inverse_root(rescaled(factors, covariance), least);
  return rescaled(factors, times(root, root.transpose()));
}

}  // namespace wmlr
