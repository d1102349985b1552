#include "estimate/optimize/algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "base/kernels/cholesky.hpp"
#include "base/kernels/gram.hpp"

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

// One implicit QR step with Wilkinson's shift, on rows `first` to `last` of a tridiagonal matrix
// (Golub and Van Loan, section 8.3). Each rotation is applied to the coordinates too.
void shifted_step(Index first, Index last, Vector& diagonal, Vector& beside, Vector& coordinates) {
  const double half = (diagonal[last - 1] - diagonal[last]) / 2;
  const double square = beside[last - 1] * beside[last - 1];
  const double shift =
      diagonal[last] - square / (half + std::copysign(std::sqrt(half * half + square), half));
  double x = diagonal[first] - shift;
  double bulge = beside[first];
  for (Index i = first; i < last && bulge != 0; ++i) {
    const double length = std::hypot(x, bulge);
    const double c = x / length;
    const double s = bulge / length;
    if (i > first) {
      beside[i - 1] = length;
    }
    const double gap = diagonal[i + 1] - diagonal[i];
    const double moved = s * (s * gap + 2 * c * beside[i]);
    diagonal[i] += moved;
    diagonal[i + 1] -= moved;
    x = beside[i] = c * s * gap + (c * c - s * s) * beside[i];
    const double upper = coordinates[i];
    coordinates[i] = c * upper + s * coordinates[i + 1];
    coordinates[i + 1] = c * coordinates[i + 1] - s * upper;
    if (i + 1 < last) {
      bulge = s * beside[i + 1];
      beside[i + 1] *= c;
    }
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

// Stack each column of a on the same row of b. The Gram matrix of those vectors has a b as a block.
Matrix times(const Matrix& a, const Matrix& b) {
  if (std::min({a.rows(), a.cols(), b.cols()}) < kLargeMatrix) {
    return a * b;
  }
  const std::size_t width = to_size(a.rows() + b.cols());
  Workspace workspace;
  GramPanel panel(width, workspace);
  std::vector<double> sums(triangle(width));
  for (Index first = 0; first < a.cols(); first += to_index(panel.capacity())) {
    const Index count = std::min(to_index(panel.capacity()), a.cols() - first);
    for (Index line = 0; line < to_index(width); ++line) {
      for (Index i = 0; i < count; ++i) {
        panel.line(to_size(line))[i] =
            line < a.rows() ? a(line, first + i) : b(first + i, line - a.rows());
      }
    }
    panel.add_vectors(to_size(count), sums.data());
  }
  Matrix product(a.rows(), b.cols());
  for (Index column = 0; column < b.cols(); ++column) {
    std::copy_n(&sums[triangle(to_size(a.rows() + column))], a.rows(), &product(0, column));
  }
  return product;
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

std::pair<Vector, Vector> spectrum_along(const Matrix& matrix, const Vector& vector) {
  if (matrix.rows() < 2) {
    return {matrix.reshaped(), vector};
  }
  const Eigen::Tridiagonalization<Matrix> reduced(matrix);
  Vector diagonal = reduced.diagonal();
  Vector beside = reduced.subDiagonal();
  Matrix turned = vector;
  turned.applyOnTheLeft(reduced.matrixQ().transpose());
  Vector coordinates = turned;
  const double negligible = 1e-15 * matrix.cwiseAbs().maxCoeff();
  for (Index last = matrix.rows() - 1; last > 0;) {
    Index first = last;
    while (first > 0 && std::abs(beside[first - 1]) > negligible) {
      --first;
    }
    if (first == last) {
      --last;
    } else {
      shifted_step(first, last, diagonal, beside, coordinates);
    }
  }
  return {diagonal, coordinates};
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
