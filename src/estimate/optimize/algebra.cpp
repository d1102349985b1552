#include "estimate/optimize/algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>

#include "base/kernels/cholesky.hpp"

namespace wmlr {
namespace {

// The square matrix that has these lines as its columns.
Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> columns_of(Sheet lines) {
  return {lines.cells, to_index(lines.lines), to_index(lines.lines),
          Eigen::OuterStride<>(to_index(lines.stride))};
}

// right = (L Lᵀ)⁻¹ right
template <typename Factor>
void solve_factored(const Factor& factor, Matrix& right) {
  const auto solve = [&factor](auto&& columns) {
    factor.template triangularView<Eigen::Lower>().solveInPlace(columns);
    factor.transpose().template triangularView<Eigen::Upper>().solveInPlace(columns);
  };
  if (right.cols() == 1) {
    solve(right.col(0));  // Much faster than the code for many columns.
  } else {
    solve(right);
  }
}

}  // namespace

Matrix symmetric_from(const double* triangle, std::size_t width) {
  Matrix matrix(to_index(width), to_index(width));
  for (Index i = 0; i < matrix.rows(); triangle += ++i) {
    std::copy_n(triangle, i + 1, &matrix(0, i));
  }
  constexpr Index kBand = 8;  // A cache line of each column is read at once.
  for (Index first = 0; first < matrix.rows(); first += kBand) {
    for (Index i = first + 1; i < matrix.rows(); ++i) {
      for (Index j = first; j < std::min(first + kBand, i); ++j) {
        matrix(i, j) = matrix(j, i);
      }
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
  if (matrix.rows() < kLargeMatrix) {
    const Eigen::LLT<Matrix> factor(matrix);
    if (factor.info() != Eigen::Success) {
      return false;
    }
    solve_factored(factor.matrixLLT(), right);
    return right.allFinite();
  }
  Workspace workspace;
  const std::optional<Sheet> rows = cholesky_rows(matrix.data(), to_size(matrix.rows()), workspace);
  if (!rows) {
    return false;
  }
  solve_factored(columns_of(*rows).transpose(), right);
  return right.allFinite();
}

Matrix cholesky_factor(const Matrix& matrix) { return Eigen::LLT<Matrix>(matrix).matrixL(); }

bool factor_and_inverse(const Matrix& matrix, Matrix& factor, Matrix& inverse_transpose) {
  Workspace workspace;
  const std::size_t size = to_size(matrix.rows());
  const std::optional<Sheet> rows = cholesky_rows(matrix.data(), size, workspace, true);
  if (!rows) {
    return false;
  }
  factor = columns_of(rows->part(0, size)).transpose();
  inverse_transpose = columns_of(rows->part(rows->lines - size, size)).transpose();
  return true;
}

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
