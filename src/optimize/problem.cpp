#include "optimize/problem.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "optimize/penalty.hpp"

namespace wmlr {
namespace {

// Each is a share of the response's standard deviation.
constexpr double kSigmaFloor = 1e-8;
constexpr double kLeastScale = 1e-6;  // Second moments cannot resolve a smaller residual.

// In steps of the response's grid. A density of this σ sums over the grid to within 0.2% of 1.
constexpr double kLeastGridSigma = 0.6;
constexpr double kLeastRatedSigma = 0.15;  // Nearly all of such a class is at one level.

// Copies are discounted, but never so far that this share of the data is too little for a class.
constexpr double kAlwaysRealShare = 0.1;

// For terms whose columns start at `first`.
Basis basis_of(BasisTerms terms, const Totals& totals, const Matrix& moments, std::size_t first) {
  std::vector<Index> places = {0};
  for (std::size_t column = first; column < first + terms.columns.size(); ++column) {
    places.push_back(to_index(column + 1));
    terms.centre.push_back(totals.centre[column]);
  }
  return orthonormal_basis(terms, moments(places, places));
}

// The only place that turns the options' constraints into rules for θ.
ParameterMap map_for(const Problem& problem) {
  const Constraints& constraints = problem.options.constraints;
  const bool pair = constraints.symmetric;
  std::vector<RowRule> rows(to_size(problem.basis.own), {pair ? Tie::kOpposite : Tie::kFree});
  rows.resize(to_size(problem.terms()), {Tie::kShared});
  rows.push_back(constraints.sigma
                     ? RowRule::fixed_at(std::log(*constraints.sigma / problem.scale))
                     : RowRule{pair || constraints.equal_sigma ? Tie::kShared : Tie::kFree,
                               std::log(kSigmaFloor * problem.response_spread)});
  rows.resize(to_size(problem.height()), pair ? RowRule::fixed_at(0) : RowRule{Tie::kRelative});
  return ParameterMap(std::move(rows));
}

}  // namespace

Problem::Problem(const Terms& names, Totals counted, Matrix second_moments, FitOptions chosen)
    : options(std::move(chosen)),
      totals(std::move(counted)),
      shape{names.predictors.size(), names.class_covariates.size()},
      intercept(names.intercept),
      moments(std::move(second_moments)),
      basis(basis_of({names.predictors, {}, names.intercept, names.shared, names.cells}, totals,
                     moments, 0)),
      class_basis(basis_of({names.class_covariates, {}, true, {}, names.cells}, totals, moments,
                           shape.predictors)),
      least_squares(Vector::Zero(basis.size())),
      residual_form(Vector::Unit(moments.rows(), moments.rows() - 1)) {
  const Index width = basis.forms.rows();
  const double mean = totals.centre.back();
  residual_form[0] = mean;
  for (int pass = 0; pass < 2 && !symmetric(); ++pass) {
    const Vector fit = basis.forms.transpose() * (moments.topRows(width) * residual_form);
    residual_form.head(width) -= basis.forms * fit;
    least_squares += fit;
  }
  double spread = std::max(std::sqrt(moments(Eigen::last, Eigen::last)), 1e-6 * std::abs(mean));
  spread = spread > 0 ? spread : 1;
  const double variance = residual_form.dot(moments * residual_form);
  scale = std::max(std::sqrt(std::max(variance, 0.0)), kLeastScale * spread);
  residual_form /= scale;
  response_spread = spread / scale;
  map = map_for(*this);

  const double mean_weight = totals.weight / static_cast<double>(totals.rows);
  const Grain grain = grain_of(totals.ties, std::min(1.0, mean_weight), spread, scale);
  const double most_copies = totals.weight * kAlwaysRealShare / rows_to_be_exact(basis.own);
  row_weight = totals.design_effect.value_or(
      std::max(std::min(grain.copies, most_copies), std::min(1.0, mean_weight)));
  const double least =
      totals.rating ? kLeastRatedSigma * totals.rating->front() : kLeastGridSigma * grain.step;
  log_sigma_resolution = std::log(std::max(least / scale, kSigmaFloor * response_spread));
  if (names.intercept && names.shared.empty() && basis.aliased.empty()) {
    from_centred = basis.forms.transpose() * moments.topLeftCorner(width, width);
  }
}

RowVector Problem::priors(const Parameters& theta) const {
  const RowVector odds = (theta.row(class_row()).array() - theta.row(class_row()).maxCoeff()).exp();
  return odds / odds.sum();
}

Matrix Problem::coefficients(const Parameters& theta) const {
  return basis.in_terms * ((scale * theta.topRows(terms())).colwise() + least_squares);
}

// A term is (its centre) × 1 + its centred column, and an orthonormal basis gives a function's
// coordinates by inner products.
Parameters Problem::from_model(const Model& model) const {
  const auto coordinates = [this](const Basis& in, std::size_t first,
                                  const std::vector<double>& coefficients) {
    const Index columns = in.forms.rows() - 1;
    const Vector all = matrix_from(coefficients.data(), coefficients.size(), 1);
    const Vector centre = matrix_from(&totals.centre[first], to_size(columns), 1);
    Vector form = Vector::Zero(moments.rows());
    form.segment(to_index(first) + 1, columns) = all.tail(columns);
    form[0] = (all.size() > columns ? all[0] : 0) + centre.dot(all.tail(columns));
    const Vector dual = moments * form;
    Vector products = dual.segment(to_index(first), columns + 1);
    products[0] = dual[0];
    return Vector(in.forms.transpose() * products);
  };
  Parameters theta = Parameters::Zero(height(), to_index(model.components.size()));
  for (Index j = 0; j < theta.cols(); ++j) {
    const Component& component = model.components[to_size(j)];
    theta.col(j).head(terms()) =
        (coordinates(basis, 0, component.coefficients) - least_squares) / scale;
    theta(sigma_row(), j) = std::log(component.sigma / scale);
    if (shape.covariates > 0 && !component.class_coefficients.empty()) {
      theta.col(j).tail(class_terms()) =
          coordinates(class_basis, shape.predictors, component.class_coefficients);
    } else {
      theta(class_row(), j) = std::log(std::max(component.weight, 1e-12));
    }
  }
  return map.constrained(std::move(theta));
}

Query Problem::query(QueryKind kind, const Parameters& theta, const Parameters& tilt,
                     bool bounded) const {
  Query query;
  query.kind = kind;
  query.family_number = family_number;
  if (bounded && totals.rating && !symmetric()) {
    query.family_number = number_of(rated_normal_family());
    query.settings.assign(totals.rating->begin(), totals.rating->end());
  }
  query.k = to_size(theta.cols());
  query.mirrored = symmetric() && (kind == QueryKind::kGradient || kind == QueryKind::kCritic);
  const Index lines = to_index(query.lines());
  const RowVector precision = sigmas(theta).head(lines).cwiseInverse();
  const auto add_player = [&](const Parameters& player, double sign, Matrix forms,
                              double log_unit) {
    forms.topRows(basis.forms.rows()) +=
        sign * basis.forms.lazyProduct(player.topLeftCorner(terms(), lines));
    append(forms * precision.asDiagonal(), query.forms);
    append(class_basis.forms.lazyProduct(player.bottomRows(class_terms())), query.class_forms);
    append(player.row(sigma_row()).array() + log_unit, query.scalars);
  };
  add_player(theta, -1, residual_form.replicate(1, lines), std::log(scale));
  if (kind == QueryKind::kCritic) {
    add_player(tilt, 1, Matrix::Zero(residual_form.size(), lines), 0);
  }
  return query;
}

}  // namespace wmlr
