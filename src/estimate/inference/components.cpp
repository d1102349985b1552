#include "estimate/inference/components.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "estimate/inference/matching.hpp"
#include "estimate/inference/student.hpp"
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
  if (problem.family.traits.has_sigma) {
    component.sigma = known.sigma.value_or(problem.scale * std::exp(theta(problem.sigma_row(), j)));
  }
  const auto shapes = problem.family.shapes_from(theta.col(j).data() + problem.shape_row());
  for (Index s = 0; s < problem.family_shapes(); ++s) {
    const ShapeParameter& own = problem.family_shape(s);
    own.set_in(component, own.fixed_by(known).value_or(shapes[to_size(s)]));
  }
  for (const ParameterFormula& formula : problem.formulas) {
    Vector links = theta(formula.rows, j);
    links[0] += formula.rows[0] == problem.sigma_row() ? std::log(problem.scale) : 0;
    coefficients_for(formula.terms.name, component) = list_of(formula.basis.in_terms * links);
  }
  const Matrix factor = problem.effect_unit(theta, j) * problem.effect_factor(theta, j);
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
        weight_slopes_(at.class_information() / at.prior_mass.sum()) {}

  Uncertainty of(const Component& component, const Parameters& theta, Index j, Index base) const {
    Uncertainty result;
    result.coefficients = linear(component.coefficients, problem_.basis, line_slopes(j));
    const Slopes of_sigma = sigma_slopes(component, j);
    result.sigma = on_link(Link::kLog, component.sigma, of_sigma);
    if (covariance_.biases.size() > 0) {  // The likelihood's σ is too small.
      const double factor = std::exp(-covariance_.biases[of_sigma.entries[0]]);
      result.sigma.lower *= factor;
      result.sigma.upper *= factor;
    }
    for (Index s = 0; s < problem_.family_shapes() && !component.point_mass; ++s) {
      const ShapeParameter& own = problem_.family_shape(s);
      own.interval_in(result) =
          on_link(own.link, own.value_in(component).value_or(NAN), shape_slopes(component, j, s));
      if (problem_.family.traits.variant.serial && !own.per_time) {  // It is a share.
        ErrorInterval& interval = own.interval_in(result);
        interval.lower = std::max(interval.lower, 0.0);
        interval.upper = std::min(interval.upper, 1.0);
      }
    }
    for (const ParameterFormula& formula : problem_.formulas) {
      if (const std::string& name = formula.terms.name; !component.point_mass) {
        coefficients_for(name, result) =
            linear(coefficients_for(name, component), formula.basis, formula_slopes(formula, j));
      }
    }
    result.random_covariance = effects(component, theta, j);
    for (std::size_t term = 0; term < component.coefficients.size(); ++term) {
      if (component.coefficients[term] == 0 && problem_.map.restrictions() &&
          result.coefficients[term].std_error >= 0) {
        result.coefficients[term] = {};
      }
    }
    result.weight = on_link(Link::kLogit, component.weight, weight_slopes(j));
    result.class_coefficients =
        linear(component.class_coefficients, problem_.class_basis, log_odds_slopes(j, base));
    return result;
  }

  // Of the component's parameters, in the order of parameters_of().
  void append_slopes(const Component& component, const Parameters& theta, Index j,
                     std::vector<Slopes>& all) const {
    if (!component.point_mass) {
      all.push_back(line_slopes(j));
      if (problem_.family.traits.has_sigma) {
        all.push_back(sigma_slopes(component, j));
      }
      for (Index s = 0; s < problem_.family_shapes(); ++s) {
        all.push_back(shape_slopes(component, j, s));
      }
      for (const ParameterFormula& formula : problem_.formulas) {
        all.push_back(formula_slopes(formula, j));
      }
    }
    for (Index a = 0; a < std::ssize(component.random_covariance); ++a) {
      for (Index b = a; b < std::ssize(component.random_covariance); ++b) {
        all.push_back(effect_slopes(component, theta, j, a, b));
      }
    }
  }

  void append_class_slopes(const Component& component, Index j, Index base,
                           std::vector<Slopes>& all) const {
    all.push_back(weight_slopes(j));
    if (j != base && !component.class_coefficients.empty()) {
      all.push_back(log_odds_slopes(j, base));
    }
  }

 private:
  Slopes line_slopes(Index j) const {
    return {problem_.scale * problem_.basis.in_terms, entries({j}, 0, problem_.terms())};
  }

  Slopes sigma_slopes(const Component& component, Index j) const {
    return {Matrix::Constant(1, 1, component.sigma), entries({j}, problem_.sigma_row(), 1)};
  }

  // A threshold is the sum of the gaps up to it.
  Slopes shape_slopes(const Component& component, Index j, Index s) const {
    const Index first = problem_.family_shape(s).is_gap ? 0 : s;
    Matrix slopes(1, s + 1 - first);
    for (Index part = first; part <= s; ++part) {
      slopes(0, part - first) = problem_.family.shape_slope(to_size(part), component);
    }
    return {slopes, entries({j}, problem_.shape_row() + first, slopes.cols())};
  }

  Slopes formula_slopes(const ParameterFormula& formula, Index j) const {
    Slopes slopes{formula.basis.in_terms, formula.rows};
    for (Index& row : slopes.entries) {
      row = problem_.entry_in_whole(j, row);
    }
    return slopes;
  }

  Slopes log_odds_slopes(Index j, Index base) const {
    const Matrix& map = problem_.class_basis.in_terms;
    Matrix against_base = Matrix::Zero(map.rows(), 2 * map.cols());
    if (j != base) {
      against_base << map, -map;
    }
    return {against_base, entries({j, base}, problem_.class_row(), map.cols())};
  }

  // Of entry (a, b) of Ψ = u² m² L Lᵀ, with L = T Λ.
  Slopes effect_slopes(const Component& component, const Parameters& theta, Index j, Index a,
                       Index b) const {
    const Matrix& map = problem_.effect_basis.in_terms;
    const Matrix factor = map * problem_.lambda(theta, j);
    const double multiple = problem_.effect_multiple(theta, j);
    const double square = std::pow(problem_.effect_unit(theta, j), 2) * multiple;
    Matrix slopes = Matrix::Zero(1, problem_.own_rows());
    Index entry = problem_.effect_row() - problem_.own_row();
    for (Index row = 0; row < map.rows(); ++row) {
      for (Index column = 0; column <= row; ++column) {
        slopes(0, entry++) =
            square * multiple * (map(a, row) * factor(b, column) + map(b, row) * factor(a, column));
      }
    }
    if (problem_.shares_effects()) {
      slopes(0, entry) = 2 * square * factor.row(a).dot(factor.row(b));
    } else if (problem_.effects_follow_sigma()) {
      slopes(0, 0) = 2 * component.random_covariance[to_size(a)][to_size(b)];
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
        all.push_back(problem_.entry_in_whole(j, row));
      }
    }
    return all;
  }

  std::vector<ErrorInterval> linear(const std::vector<double>& values, const Basis& basis,
                                    const Slopes& slopes) const {
    Vector variances = covariance_.variances(slopes.rows, slopes.entries);
    for (const Index term : basis.aliased) {
      variances[term] = NAN;
    }
    std::vector<ErrorInterval> intervals;
    for (std::size_t term = 0; term < values.size(); ++term) {
      intervals.push_back(
          wald_interval(values[term], std::sqrt(variances[to_index(term)]), problem_.options.level,
                        covariance_.degrees_of(slopes.rows.row(to_index(term)), slopes.entries)));
    }
    return intervals;
  }

  // The interval is symmetric in the link of the value, so it stays within the value's range.
  ErrorInterval on_link(Link link, double value, const Slopes& slopes) const {
    constexpr double kLongestReach = 100;  // So that an end is finite.
    const double error = error_of(slopes);
    if (error == 0) {
      return {0, value, value};
    }
    const std::optional<double> degrees = covariance_.degrees_of(slopes.rows, slopes.entries);
    double reach = wald_reach(problem_.options.level, degrees) * error / link_slope(link, value);
    reach = link == Link::kIdentity ? reach : std::min(reach, kLongestReach);
    return {error, unlinked(link, linked(link, value) - reach),
            unlinked(link, linked(link, value) + reach), degrees};
  }

  // A variance's interval is on the log scale.
  std::vector<std::vector<ErrorInterval>> effects(const Component& component,
                                                  const Parameters& theta, Index j) const {
    std::vector<std::vector<ErrorInterval>> intervals(component.random_covariance.size());
    for (Index a = 0; a < std::ssize(intervals); ++a) {
      for (Index b = 0; b < std::ssize(intervals); ++b) {
        intervals[to_size(a)].push_back(on_link(a == b ? Link::kLog : Link::kIdentity,
                                                component.random_covariance[to_size(a)][to_size(b)],
                                                effect_slopes(component, theta, j, a, b)));
      }
    }
    return intervals;
  }

  const Problem& problem_;
  const ThetaCovariance& covariance_;
  Matrix weight_slopes_;
};

}  // namespace

std::vector<Index> reporting_order(const Problem& problem, const Parameters& theta,
                                   const Evaluation& at) {
  if (!at.order_of_whole.empty()) {
    return at.order_of_whole;
  }
  if (problem.options.class_order && !problem.map.restrictions()) {
    return order_like(*problem.options.class_order, problem, theta);
  }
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
    if (problem.dimensions.covariates > 0) {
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
    for (std::size_t index = 0; const Problem& response : problem.responses()) {
      const Model& own = index == 0 ? model : model.other_responses[index - 1];
      Intervals(response, problem.is_joint() ? at.parts[++index] : at, covariance)
          .append_slopes(own.components[place], response.part_of(theta), order[place], all);
    }
    intervals.append_class_slopes(model.components[place], order[place], order[0], all);
  }
  // J A, where J is the slopes one above another, and is mostly 0.
  const auto mapped = [&](const Matrix& right) {
    Matrix product(to_index(count), right.cols());
    Index first = 0;
    for (const auto& [rows, entries] : all) {
      product.middleRows(first, rows.rows()) =
          Matrix(rows * Matrix(right(entries, Eigen::indexing::all)));
      first += rows.rows();
    }
    return product;
  };
  const Matrix matrix = mapped(mapped(covariance.matrix).transpose());
  set_covariance_matrix(
      [&](std::size_t a, std::size_t b) { return matrix(to_index(a), to_index(b)); }, model);
}

}  // namespace wmlr
