#include "optimize/algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace wmlr {

Matrix symmetric_from(const double* triangle, std::size_t width) {
  Matrix matrix(to_index(width), to_index(width));
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      matrix(i, j) = matrix(j, i) = *triangle++;
    }
  }
  return matrix;
}

Matrix matrix_from(const double* values, std::size_t rows, std::size_t columns) {
  return Eigen::Map<const Matrix>(values, to_index(rows), to_index(columns));
}

void append(const Matrix& values, std::vector<double>& list) {
  list.insert(list.end(), values.data(), values.data() + values.size());
}

bool solve_definite(const Matrix& matrix, Matrix& right) {
  const Eigen::LLT<Matrix> factor(matrix);
  if (factor.info() != Eigen::Success) {
    return false;
  }
  if (right.cols() == 1) {
    right = factor.solve(Vector(right));  // Much faster than the code for many columns.
  } else {
    factor.solveInPlace(right);
  }
  return right.allFinite();
}

Matrix cholesky_factor(const Matrix& matrix) { return Eigen::LLT<Matrix>(matrix).matrixL(); }

std::pair<Vector, Matrix> eigen_decomposition(const Matrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

Matrix top_eigenvectors(const Matrix& matrix, Index count) {
  Matrix vectors = eigen_decomposition(matrix).second.rightCols(count).rowwise().reverse();
  // Rounding may choose the sign, so fix it by the largest entry.
  for (Index column = 0; column < count; ++column) {
    Index largest = 0;
    vectors.col(column).cwiseAbs().maxCoeff(&largest);
    vectors.col(column) *= vectors(largest, column) < 0 ? -1 : 1;
  }
  return vectors;
}

}  // namespace wmlr
