// Dense types for the solvers, and the way between them and the flat lists of a round.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <utility>
#include <vector>

namespace wmlr {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowVector = Eigen::RowVectorXd;

constexpr Index to_index(std::size_t count) { return static_cast<Index>(count); }
constexpr std::size_t to_size(Index count) { return static_cast<std::size_t>(count); }

// Eigen is compiled for the narrowest vectors, which from this size on is worth avoiding.
inline constexpr Index kLargeMatrix = 128;

// From a lower triangle stored row by row.
Matrix symmetric_from(const double* triangle, std::size_t width);

// Column by column.
Matrix matrix_from(const double* values, std::size_t rows, std::size_t columns);
void append(const Matrix& values, std::vector<double>& list);

// a b, which for large matrices is several times as quick as Eigen's.
Matrix times(const Matrix& a, const Matrix& b);

// Overwrites `right` with matrix⁻¹ right. Returns false if the matrix is not positive definite.
bool solve_definite(const Matrix& matrix, Matrix& right);

// The lower triangular L with L Lᵀ = matrix.
Matrix cholesky_factor(const Matrix& matrix);

// That L and L⁻ᵀ, of a large matrix. Returns false if it is not positive definite.
bool factor_and_inverse(const Matrix& matrix, Matrix& factor, Matrix& inverse_transpose);

// Of a symmetric matrix: the eigenvalues in rising order, and their vectors as columns.
std::pair<Vector, Matrix> eigen_decomposition(const Matrix& matrix);

// The eigenvalues in any order, and a vector's coordinate along each one's eigenvector. It takes a
// small part of the time that finding those vectors would.
std::pair<Vector, Vector> spectrum_along(const Matrix& matrix, const Vector& vector);

// Of a symmetric matrix, as columns, from the largest eigenvalue down.
Matrix top_eigenvectors(const Matrix& matrix, Index count);

}  // namespace wmlr
