#include "estimate/inference/information.hpp"

#include <cmath>

#include "engine/passes/joint_information.hpp"
#include "estimate/inference/student.hpp"
#include "estimate/search/likeness.hpp"

namespace wmlr {
namespace {

constexpr Index kMostParameters = 4000;

// A parameter about which the data keeps less than this share of what known classes would tell.
constexpr double kLeastInformation = 1e-7;
constexpr double kUnknownShare = 1e-6;  // Of an estimate's variance, were the classes known.

constexpr double kLeastYardstick = 1e-6;  // Of the known classes' information. See yardstick().

std::size_t gradient_width(const Problem& problem) {
  const Query query = problem.outline(QueryKind::kSandwich, 1);
  return problem.is_joint() ? joint_gradient_width(query)
                            : gradient_width(query, problem.dimensions);
}

Matrix in_parameters(const Problem& problem, const Parameters& theta, const double* triangle) {
  const Index width = to_index(gradient_width(problem));
  const Matrix sums = symmetric_from(triangle, to_size(theta.cols() * width));
  const Index height = problem.height();
  Matrix per_unit = Matrix::Ones(height, theta.cols());
  for (const Problem& response : problem.responses()) {
    per_unit.middleRows(response.row_in_whole(0), response.terms()).rowwise() =
        response.index_units(response.part_of(theta)).cwiseInverse();
  }
  const Matrix unscaled = gradient_map(problem);
  Matrix result(theta.size(), theta.size());
  for (Index j = 0; j < theta.cols(); ++j) {
    for (Index l = 0; l <= j; ++l) {
      Matrix block =
          unscaled * sums.block(j * width, l * width, width, width) * unscaled.transpose();
      block = per_unit.col(j).asDiagonal() * block * per_unit.col(l).asDiagonal();
      result.block(l * height, j * height, height, height) = block.transpose();
      result.block(j * height, l * height, height, height) = block;
    }
  }
  return result;
}

// The information against which "none" is judged. That of known classes would be unfair to a line
// that is very precise in one direction, as with precise repeats of a group or huge counts at one
// level: its ordinary directions would look empty. So a row counts for no more than a row of the
// pooled fit, as far as the rounding of the precise direction allows.
Parameters yardstick(const Problem& problem, const Evaluation& at) {
  Parameters information = at.information;
  for (const Problem& response : problem.responses()) {
    auto lines = information.middleRows(response.row_in_whole(0), response.terms());
    lines = lines.cwiseMin(at.mass.replicate(lines.rows(), 1)).cwiseMax(kLeastYardstick * lines);
  }
  return information;
}

}  // namespace

Matrix gradient_map(const Problem& problem) {
  const Matrix& log_priors = problem.class_basis.in_columns;
  Matrix map = Matrix::Zero(problem.height(), to_index(gradient_width(problem)));
  for (Index column = 0; const Problem& response : problem.responses()) {
    const Matrix& forms = response.basis.in_columns;
    const Index first = response.row_in_whole(0);
    const Index own = response.own_rows();
    map.block(first, column, forms.cols(), forms.rows()) = forms.transpose();
    map.block(first + response.own_row(), column + forms.rows(), own, own).setIdentity();
    column += forms.rows() + own;
  }
  map.bottomRightCorner(log_priors.cols(), log_priors.rows()) = log_priors.transpose();
  return map;
}

Vector ThetaCovariance::variances(const Matrix& slopes, const std::vector<Index>& entries) const {
  const auto form = [&](const Matrix& of) -> Vector {
    return (slopes * Matrix(of(entries, entries))).cwiseProduct(slopes).rowwise().sum();
  };
  const Vector result = form(matrix).cwiseMax(0);
  if (unknown.size() == 0) {
    return result;
  }
  const Vector scale = slopes.cwiseAbs2() * Vector(known_variances(entries));
  return (form(unknown).array() > kUnknownShare * scale.array()).select(NAN, result);
}

std::optional<double> ThetaCovariance::degrees_of(const RowVector& slopes,
                                                  const std::vector<Index>& entries) const {
  DegreesOfSum sum;
  for (Index place = 0; place < slopes.size() && degrees.size() > 0; ++place) {
    const Index entry = entries[to_size(place)];
    sum.add(slopes[place] * slopes[place] * matrix(entry, entry), degrees[entry]);
  }
  return sum.value();
}

bool information_affordable(const Problem& problem, Index classes) {
  return classes * to_index(gradient_width(problem)) <= kMostParameters;
}

std::optional<ThetaCovariance> observed_covariance(const Problem& problem, const Parameters& theta,
                                                   const Evaluation& at,
                                                   const std::vector<Index>& held,
                                                   const double* sums) {
  const FreeParameters free = problem.map.free_parameters(theta.cols(), held);
  const Vector scale = free.reduce(yardstick(problem, at).reshaped().asDiagonal())
                           .diagonal()
                           .cwiseSqrt()
                           .cwiseInverse();
  const auto scaled = [&scale](const Matrix& matrix) -> Matrix {
    return scale.asDiagonal() * matrix * scale.asDiagonal();
  };
  Matrix observed = scaled(free.reduce(in_parameters(problem, theta, sums)));
  if (!observed.allFinite()) {
    return std::nullopt;
  }
  // Scaling hides that an empty class informs on nothing.
  const Matrix mass = at.mass.replicate(theta.rows(), 1);
  const Vector behind = free.reduce(mass.reshaped().asDiagonal()).diagonal();
  for (Index entry = 0; entry < behind.size(); ++entry) {
    if (is_empty(problem, behind[entry])) {
      observed.row(entry).setZero();
      observed.col(entry).setZero();
    }
  }
  ThetaCovariance covariance;
  Matrix inverse = Matrix::Identity(scale.size(), scale.size());
  if (!solve_definite(observed, inverse) || inverse.diagonal().maxCoeff() * kLeastInformation > 1) {
    const auto [values, vectors] = eigen_decomposition(observed);
    const Vector informed = (values.array() > kLeastInformation).cast<double>();
    const auto with_values = [&basis = vectors](const Vector& of) -> Matrix {
      return Matrix(basis * of.asDiagonal()) * basis.transpose();
    };
    inverse = with_values(informed.cwiseQuotient(values.cwiseMax(kLeastInformation)));
    covariance.unknown = free.expand(scaled(with_values(1 - informed.array())));
    covariance.known_variances = free.expand(scale.cwiseAbs2().asDiagonal()).diagonal();
  }
  covariance.matrix = free.expand(scaled(inverse));
  return covariance;
}

// A survey's variance has the factor n/(n − 1), as its gradients sum to 0.
ThetaCovariance sandwich_covariance(const Problem& problem, const Parameters& theta,
                                    ThetaCovariance observed, const double* sums) {
  const double units = problem.totals.units;
  const double factor = problem.totals.design_effect && units > 1 ? units / (units - 1) : 1;
  observed.matrix = Matrix(observed.matrix * in_parameters(problem, theta, sums)) * observed.matrix;
  observed.matrix *= factor;
  return observed;
}

}  // namespace wmlr
