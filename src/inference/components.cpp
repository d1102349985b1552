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

// Wald intervals by the delta method: on the log scale for σ and the logit scale for a weight.
class Intervals {
 public:
  Intervals(const Problem& problem, const Evaluation& at, const ThetaCovariance& covariance)
      : problem_(problem),
        covariance_(covariance),
        weight_slopes_(at.class_information() / at.prior_mass.sum()),
        quantile_(std::numbers::sqrt2 * boost::math::erf_inv(problem.options.level)) {}

  Uncertainty of(const Component& component, Index j, Index base) const {
    Uncertainty result;
    result.coefficients =
        linear(component.coefficients, problem_.basis, problem_.scale * problem_.basis.in_terms,
               entries({j}, 0, problem_.terms()));
    result.sigma = positive(component.sigma, j, problem_.sigma_row());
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
  std::stable_sort(order.begin(), order.end(), [&](Index j, Index l) { return rank(j) > rank(l); });
  return order;
}

std::vector<Component> components_of(const Problem& problem, const Parameters& theta,
                                     const Evaluation& at,
                                     const std::optional<ThetaCovariance>& covariance) {
  const std::vector<Index> order = reporting_order(problem, theta, at);
  const Matrix coefficients = problem.coefficients(theta);
  std::vector<Component> components;
  for (const Index j : order) {
    Component& component = components.emplace_back();
    component.weight = at.prior_mass[j] / at.prior_mass.sum();
    component.sigma = problem.options.constraints.sigma.value_or(
        problem.scale * std::exp(theta(problem.sigma_row(), j)));
    component.coefficients = list_of(coefficients.col(j));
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
      component.uncertainty = Intervals(problem, at, *covariance).of(component, j, order[0]);
    }
  }
  return components;
}

}  // namespace wmlr
