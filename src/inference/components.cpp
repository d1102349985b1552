#include "inference/components.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

namespace wmlr {
namespace {

std::vector<double> list_of(const Vector& values) {
  return {values.data(), values.data() + values.size()};
}

void describe_regression(const Problem& problem, const Parameters& theta, Index j,
                         Component& component) {
  const Constraints& known = problem.options.constraints;
  Vector coefficients = problem.coefficients(theta.col(j));
  if (problem.map.restrictions()) {  // A term that the class lacks is 0 but for rounding.
    const double size = problem.least_squares.norm() +
                        problem.scale * (1 + theta.col(j).head(problem.terms()).norm());
    coefficients = (coefficients.array().abs() >
                    1e-11 * size * problem.basis.in_terms.rowwise().norm().array())
                       .select(coefficients, 0);
  }
  component.coefficients = list_of(coefficients);
  if (problem.family.traits.has_scale) {
    component.sigma = known.sigma.value_or(problem.scale * std::exp(theta(problem.sigma_row(), j)));
  }
  if (const auto& shape = problem.family.traits.shape) {
    component.*shape->value = known.df.value_or(std::exp(theta(problem.shape_row(), j)));
  }
  const Matrix factor = component.sigma * problem.effect_factor(theta, j);
  for (const auto& row : factor.rowwise()) {
    component.random_covariance.push_back(list_of(factor.lazyProduct(row.transpose())));
  }
}

// Wald intervals by the delta method: on the log scale for σ and the logit scale for a weight.
class Intervals {
 public:
  Intervals(const Problem& problem, const Evaluation& at, const ThetaCovariance& covariance)
      : problem_(problem),
        covariance_(covariance),
        weight_slopes_(at.class_information() / at.prior_mass.sum()),
        quantile_(std::numbers::sqrt2 * boost::math::erf_inv(problem.options.level)) {}

  Uncertainty of(const Component& component, const Parameters& theta, Index j, Index base) const {
    Uncertainty result;
    result.coefficients =
        linear(component.coefficients, problem_.basis, problem_.scale * problem_.basis.in_terms,
               entries({j}, 0, problem_.terms()));
    result.sigma = positive(component.sigma, j, problem_.sigma_row());
    if (const auto& shape = problem_.family.traits.shape; shape && !component.point_mass) {
      result.*shape->spread = positive(*(component.*shape->value), j, problem_.shape_row());
    }
    result.random_covariance = effects(component, theta, j);
    for (std::size_t term = 0; term < component.coefficients.size(); ++term) {
      if (component.coefficients[term] == 0 && problem_.map.restrictions() &&
          result.coefficients[term].std_error >= 0) {
        result.coefficients[term] = {};
      }
    }
    result.weight = weight(component.weight, j);
    const Matrix& map = problem_.class_basis.in_terms;
    Matrix against_base = Matrix::Zero(map.rows(), 2 * map.cols());
    if (j != base) {
      against_base << map, -map;
    }
    result.class_coefficients =
        linear(component.class_coefficients, problem_.class_basis, against_base,
               entries({j, base}, problem_.class_row(), map.cols()));
    return result;
  }

 private:
  std::vector<Index> entries(const std::vector<Index>& classes, Index first_row, Index rows) const {
    std::vector<Index> all;
    for (const Index j : classes) {
      for (Index row = first_row; row < first_row + rows; ++row) {
        all.push_back(j * problem_.height() + row);
      }
    }
    return all;
  }

  std::vector<Spread> linear(const std::vector<double>& values, const Basis& basis,
                             const Matrix& slopes, const std::vector<Index>& of) const {
    Vector variances = covariance_.variances(slopes, of);
    for (const Index term : basis.aliased) {
      variances[term] = NAN;
    }
    std::vector<Spread> spreads;
    for (std::size_t term = 0; term < values.size(); ++term) {
      const double error = std::sqrt(variances[to_index(term)]);
      spreads.push_back(
          {error, values[term] - quantile_ * error, values[term] + quantile_ * error});
    }
    return spreads;
  }

  // For a value whose log is in this row of θ.
  Spread positive(double value, Index j, Index row) const {
    const double error =
        std::sqrt(covariance_.variances(Matrix::Ones(1, 1), entries({j}, row, 1))[0]);
    return {value * error, value * std::exp(-quantile_ * error),
            value * std::exp(std::min(quantile_ * error, 100.0))};
  }

  // Ψ = σ² L Lᵀ, with L = T Λ. A variance's interval is on the log scale.
  std::vector<std::vector<Spread>> effects(const Component& component, const Parameters& theta,
                                           Index j) const {
    const Matrix& map = problem_.effect_basis.in_terms;
    const Matrix factor = std::pow(component.sigma, 2) * problem_.effect_factor(theta, j);
    std::vector<std::vector<Spread>> spreads(component.random_covariance.size());
    for (Index a = 0; a < std::ssize(spreads); ++a) {
      for (Index b = 0; b < std::ssize(spreads); ++b) {
        const double value = component.random_covariance[to_size(a)][to_size(b)];
        Matrix slopes = Matrix::Constant(1, problem_.own_rows(), 2 * value);
        for (Index row = 0, entry = 1; row < map.rows(); ++row) {
          for (Index column = 0; column <= row; ++column) {
            slopes(0, entry++) = map(a, row) * factor(b, column) + map(b, row) * factor(a, column);
          }
        }
        const double error = std::sqrt(
            covariance_.variances(slopes, entries({j}, problem_.own_row(), slopes.cols()))[0]);
        const double reach = quantile_ * error;
        const double ratio = std::exp(std::min(reach / std::max(value, 1e-300), 100.0));
        spreads[to_size(a)].push_back(a == b ? Spread{error, value / ratio, value * ratio}
                                             : Spread{error, value - reach, value + reach});
      }
    }
    return spreads;
  }

  // The mean prior has the derivative mean(π_j (δ_jl − π_l) c) in η_l, and c's first entry is 1.
  Spread weight(double value, Index j) const {
    const Index size = problem_.class_terms();
    std::vector<Index> classes(to_size(weight_slopes_.rows() / size));
    std::iota(classes.begin(), classes.end(), 0);
    const double error = std::sqrt(covariance_.variances(
        weight_slopes_.row(j * size), entries(classes, problem_.class_row(), size))[0]);
    if (error == 0) {
      return {0, value, value};
    }
    const double odds = value / (1 - value);
    const double factor = std::exp(quantile_ * error / (value * (1 - value)));
    return {error, 1 / (1 + factor / odds), 1 / (1 + 1 / (factor * odds))};
  }

  const Problem& problem_;
  const ThetaCovariance& covariance_;
  Matrix weight_slopes_;
  double quantile_;
};

}  // namespace

std::vector<Index> reporting_order(const Problem& problem, const Parameters& theta,
                                   const Evaluation& at) {
  // Rounded, so that equal weights stay equal whatever the order of the sums.
  const RowVector weights = (1e7 * at.prior_mass / at.prior_mass.sum()).array().round();
  const Matrix coefficients = problem.coefficients(theta);
  std::vector<Index> order(to_size(theta.cols()));
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](Index j) { return std::pair(weights[j], list_of(coefficients.col(j))); };
  // Nested terms name their components by number, and a point mass stays last.
  std::stable_sort(order.begin(),
                   order.begin() + (problem.map.restrictions() ? 0 : problem.components(theta)),
                   [&](Index j, Index l) { return rank(j) > rank(l); });
  return order;
}

std::vector<Component> components_of(const Problem& problem, const Parameters& theta,
                                     const Evaluation& at,
                                     const std::optional<ThetaCovariance>& covariance) {
  const std::vector<Index> order = reporting_order(problem, theta, at);
  std::vector<Component> components;
  for (const Index j : order) {
    Component& component = components.emplace_back();
    component.weight = at.prior_mass[j] / at.prior_mass.sum();
    component.coefficients.resize(to_size(problem.basis.in_terms.rows()));
    if (j < problem.components(theta)) {
      describe_regression(problem, theta, j, component);
    } else {
      component.point_mass = problem.point_mass;
    }
    component.effective_rows = at.mass[j];
    if (problem.totals.grouped) {
      component.effective_groups = at.unit_mass[j];
    }
    if (problem.shape.covariates > 0) {
      component.class_coefficients =
          list_of(problem.class_basis.in_terms *
                  (theta.col(j) - theta.col(order[0])).tail(problem.class_terms()));
    }
    if (covariance) {
      component.uncertainty = Intervals(problem, at, *covariance).of(component, theta, j, order[0]);
    }
  }
  return components;
}

}  // namespace wmlr
