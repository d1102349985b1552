#include "estimate/inference/components.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/file/parameters.hpp"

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
  if (problem.shape.sigma_terms > 0) {
    Vector noise(problem.sigma_basis.size());
    noise << std::log(component.sigma),
        theta.col(j).segment(problem.sigma_slope_row(), problem.sigma_slopes());
    component.sigma_coefficients = list_of(problem.sigma_basis.in_terms * noise);
  }
  const Matrix factor = component.sigma * problem.effect_factor(theta, j);
  for (const auto& row : factor.rowwise()) {
    component.random_covariance.push_back(list_of(factor.lazyProduct(row.transpose())));
  }
}

// The derivatives of some parameters, a row each, in these entries of θ.
struct Slopes {
  Matrix rows;
  std::vector<Index> entries;
};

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
    result.coefficients = linear(component.coefficients, problem_.basis, line_slopes(j));
    result.sigma = positive(component.sigma, j, problem_.sigma_row());
    if (const auto& shape = problem_.family.traits.shape; shape && !component.point_mass) {
      result.*shape->spread = positive(*(component.*shape->value), j, problem_.shape_row());
    }
    result.sigma_coefficients =
        linear(component.sigma_coefficients, problem_.sigma_basis, log_sigma_slopes(j));
    result.random_covariance = effects(component, theta, j);
    for (std::size_t term = 0; term < component.coefficients.size(); ++term) {
      if (component.coefficients[term] == 0 && problem_.map.restrictions() &&
          result.coefficients[term].std_error >= 0) {
        result.coefficients[term] = {};
      }
    }
    result.weight = weight(component.weight, j);
    result.class_coefficients =
        linear(component.class_coefficients, problem_.class_basis, log_odds_slopes(j, base));
    return result;
  }

  // Of the component's parameters, in the order of parameters_of().
  void append_slopes(const Component& component, const Parameters& theta, Index j, Index base,
                     std::vector<Slopes>& all) const {
    if (!component.point_mass) {
      all.push_back(line_slopes(j));
      if (problem_.family.traits.has_scale) {
        all.push_back(
            {Matrix::Constant(1, 1, component.sigma), entries({j}, problem_.sigma_row(), 1)});
      }
      if (const auto& shape = problem_.family.traits.shape) {
        all.push_back({Matrix::Constant(1, 1, *(component.*shape->value)),
                       entries({j}, problem_.shape_row(), 1)});
      }
    }
    if (!component.sigma_coefficients.empty()) {
      all.push_back(log_sigma_slopes(j));
    }
    for (Index a = 0; a < std::ssize(component.random_covariance); ++a) {
      for (Index b = a; b < std::ssize(component.random_covariance); ++b) {
        all.push_back(effect_slopes(component, theta, j, a, b));
      }
    }
    all.push_back(weight_slopes(j));
    if (j != base && !component.class_coefficients.empty()) {
      all.push_back(log_odds_slopes(j, base));
    }
  }

 private:
  Slopes line_slopes(Index j) const {
    return {problem_.scale * problem_.basis.in_terms, entries({j}, 0, problem_.terms())};
  }

  Slopes log_sigma_slopes(Index j) const {
    std::vector<Index> rows =
        entries({j}, problem_.sigma_slope_row() - 1, problem_.sigma_basis.size());
    rows[0] = j * problem_.height() + problem_.sigma_row();
    return {problem_.sigma_basis.in_terms, rows};
  }

  Slopes log_odds_slopes(Index j, Index base) const {
    const Matrix& map = problem_.class_basis.in_terms;
    Matrix against_base = Matrix::Zero(map.rows(), 2 * map.cols());
    if (j != base) {
      against_base << map, -map;
    }
    return {against_base, entries({j, base}, problem_.class_row(), map.cols())};
  }

  // Of entry (a, b) of Ψ = σ² L Lᵀ, with L = T Λ.
  Slopes effect_slopes(const Component& component, const Parameters& theta, Index j, Index a,
                       Index b) const {
    const Matrix& map = problem_.effect_basis.in_terms;
    const Matrix factor = std::pow(component.sigma, 2) * problem_.effect_factor(theta, j);
    Matrix slopes = Matrix::Constant(1, problem_.own_rows(),
                                     2 * component.random_covariance[to_size(a)][to_size(b)]);
    for (Index row = 0, entry = 1; row < map.rows(); ++row) {
      for (Index column = 0; column <= row; ++column) {
        slopes(0, entry++) = map(a, row) * factor(b, column) + map(b, row) * factor(a, column);
      }
    }
    return {slopes, entries({j}, problem_.own_row(), slopes.cols())};
  }

  // The mean prior has the derivative mean(π_j (δ_jl − π_l) c) in η_l, and c's first entry is 1.
  Slopes weight_slopes(Index j) const {
    const Index size = problem_.class_terms();
    std::vector<Index> classes(to_size(weight_slopes_.rows() / size));
    std::iota(classes.begin(), classes.end(), 0);
    return {weight_slopes_.row(j * size), entries(classes, problem_.class_row(), size)};
  }

  double error_of(const Slopes& slopes) const {
    return std::sqrt(covariance_.variances(slopes.rows, slopes.entries)[0]);
  }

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
                             const Slopes& slopes) const {
    Vector variances = covariance_.variances(slopes.rows, slopes.entries);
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
    const double error = error_of({Matrix::Ones(1, 1), entries({j}, row, 1)});
    return {value * error, value * std::exp(-quantile_ * error),
            value * std::exp(std::min(quantile_ * error, 100.0))};
  }

  // A variance's interval is on the log scale.
  std::vector<std::vector<Spread>> effects(const Component& component, const Parameters& theta,
                                           Index j) const {
    std::vector<std::vector<Spread>> spreads(component.random_covariance.size());
    for (Index a = 0; a < std::ssize(spreads); ++a) {
      for (Index b = 0; b < std::ssize(spreads); ++b) {
        const double value = component.random_covariance[to_size(a)][to_size(b)];
        const double error = error_of(effect_slopes(component, theta, j, a, b));
        const double reach = quantile_ * error;
        const double ratio = std::exp(std::min(reach / std::max(value, 1e-300), 100.0));
        spreads[to_size(a)].push_back(a == b ? Spread{error, value / ratio, value * ratio}
                                             : Spread{error, value - reach, value + reach});
      }
    }
    return spreads;
  }

  Spread weight(double value, Index j) const {
    const double error = error_of(weight_slopes(j));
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

void add_covariance_matrix(const Problem& problem, const Parameters& theta, const Evaluation& at,
                           const ThetaCovariance& covariance, Model& model) {
  const std::size_t count = parameters_of(model).size();
  if (count > kMostCovariedParameters) {
    return;
  }
  const std::vector<Index> order = reporting_order(problem, theta, at);
  const Intervals intervals(problem, at, covariance);
  std::vector<Slopes> all;
  for (std::size_t place = 0; place < order.size(); ++place) {
    intervals.append_slopes(model.components[place], theta, order[place], order[0], all);
  }
  // J A, where J is the slopes one above another, and is mostly 0.
  const auto mapped = [&](const Matrix& right) {
    Matrix product(to_index(count), right.cols());
    Index first = 0;
    for (const auto& [rows, entries] : all) {
      product.middleRows(first, rows.rows()) = Matrix(rows * Matrix(right(entries, Eigen::all)));
      first += rows.rows();
    }
    return product;
  };
  const Matrix matrix = mapped(mapped(covariance.matrix).transpose());
  set_covariance_matrix(
      [&](std::size_t a, std::size_t b) { return matrix(to_index(a), to_index(b)); }, model);
}

}  // namespace wmlr
