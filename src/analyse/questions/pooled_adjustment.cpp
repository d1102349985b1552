#include "analyse/questions/pooled_adjustment.hpp"

#include <iterator>

#include "wmlr/error.hpp"

namespace wmlr {

Adjustment adjustment_of(std::span<const ProfileSums> columns, std::span<const double> products,
                         const Misclassification& errors) {
  const Index k = std::ssize(columns[0].mass);
  Matrix means(k, 0);
  Index lines = 0;
  for (const ProfileSums& column : columns) {
    const Matrix sums = column.origin
                            ? matrix_from(column.first.data(), to_size(k), 1)
                            : Matrix(column.cells().rightCols(std::ssize(column.levels) - 1));
    means.conservativeResize(k, means.cols() + sums.cols());
    means.rightCols(sums.cols()) =
        errors.means(sums, matrix_from(column.mass.data(), to_size(k), 1));
    lines = lines > 0 ? lines : sums.cols();
  }
  const Index width = means.cols();
  const Index covariates = width - lines;
  const Matrix all = symmetric_from(products.data(), to_size(width + 2));
  const double total = all(0, 0);
  const Vector overall = all.col(0).segment(1, width) / total;
  const Matrix gaps = means.rowwise() - overall.transpose();
  const Vector sizes =
      errors.undoing().transpose() * matrix_from(columns[0].mass.data(), to_size(k), 1);
  const Matrix within = all.block(1, 1, width, width) - total * overall * overall.transpose() -
                        overlap_of(gaps, sizes);

  const Matrix of_covariates = within.bottomRightCorner(covariates, covariates);
  Matrix inverse = Matrix::Identity(covariates, covariates);
  if (!solve_definite(of_covariates, inverse) ||
      !(inverse.diagonal().cwiseProduct(all.diagonal().segment(1 + lines, covariates)).maxCoeff() <
        1e8)) {
    throw InputError(
        "within the classes, a column to adjust for is constant, or a combination of the others");
  }
  const Matrix slopes = inverse * Matrix(within.bottomLeftCorner(covariates, lines));
  const Matrix explained = Matrix(within.topRightCorner(lines, covariates)) * slopes / total;
  const Matrix left = within.topLeftCorner(lines, lines) / total - explained;
  const Matrix apart = gaps.rightCols(covariates);
  // With H = G W⁻¹ Gᵀ for the covariates' gaps G, and B = D⁻¹ − I, the error of γ adds the residual
  // variance times H + H diag(sizes) B H + B H + (B H)ᵀ. Were the classes known, B would be 0.
  const Matrix known = Matrix(apart * inverse) * Matrix(apart.transpose());
  const Matrix doubt = Matrix(errors.undoing() - Matrix::Identity(k, k)) * known;
  const Matrix half = Matrix(known * Matrix(sizes.asDiagonal() * doubt)) / 2 + doubt;
  const Matrix of_classes = known + half + half.transpose();
  return {apart * slopes, explained.diagonal(),
          Matrix::NullaryExpr(k * lines, k * lines, [&](Index a, Index b) {
            return left(a / k, b / k) * of_classes(a % k, b % k);
          })};
}

}  // namespace wmlr
