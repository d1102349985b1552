#include "estimate/optimize/algebra.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "estimate/optimize/basis.hpp"

namespace wmlr {
namespace {

Matrix normal_draws(Index rows, Index columns) {
  Random random(to_size(rows + columns));
  Matrix draws(rows, columns);
  for (double& entry : draws.reshaped()) {
    entry = random.normal();
  }
  return draws;
}

TEST(Algebra, ALargeProductIsEigens) {
  const Matrix a = normal_draws(131, 300);
  const Matrix b = normal_draws(300, 129);
  EXPECT_LT((times(a, b) - a * b).cwiseAbs().maxCoeff(), 1e-11);
}

// Σ λᵖ (the coordinate)² is vᵀ Mᵖ v. Half of the eigenvalues are 0.
TEST(Algebra, ASpectrumGivesEveryQuadraticForm) {
  for (const Index size : {1, 2, 3, 40}) {
    const Matrix root = normal_draws(size, (size + 1) / 2);
    const Matrix matrix = root * Matrix(root.transpose());
    const Vector vector = normal_draws(size, 1);
    const auto [values, coordinates] = spectrum_along(matrix, vector);
    Vector power = vector;
    for (int p = 0; p < 4; ++p, power = Vector(matrix * power)) {
      const double form = vector.dot(power);
      EXPECT_NEAR((values.array().pow(p) * coordinates.array().square()).sum(), form, 1e-10 * form);
    }
  }
}

TEST(Algebra, ABasisOfManyTermsIsOrthonormal) {
  constexpr Index kColumns = 140;
  const Matrix cells = normal_draws(400, kColumns).array() + 3;
  const Vector centre = cells.colwise().mean();
  Matrix plain(cells.rows(), 1 + kColumns);
  plain << Vector::Ones(cells.rows()), cells;
  Matrix centred = plain;
  centred.rightCols(kColumns).rowwise() -= centre.transpose();
  const Matrix moments = Matrix(centred.transpose()) * centred / 400;
  const Basis basis = orthonormal_basis(
      {std::vector<std::string>(kColumns, "x"), {centre.begin(), centre.end()}}, moments);
  const Matrix values = plain * basis.in_terms;
  EXPECT_TRUE(Matrix(Matrix(values.transpose()) * values / 400).isIdentity(1e-10));
  EXPECT_TRUE(values.isApprox(centred * basis.in_columns, 1e-10));
  EXPECT_TRUE(basis.products.isApprox(moments * basis.in_columns, 1e-10));
}

}  // namespace
}  // namespace wmlr
