#include "estimate/optimize/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "estimate/optimize/constraints.hpp"
#include "estimate/optimize/joint_problem.hpp"
#include "estimate/optimize/penalty.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A share of the response's standard deviation.
constexpr double kLeastScale = 1e-6;  // Second moments cannot resolve a smaller residual.

constexpr double kLeastCountScale = 1e-3;  // In η, should the working response fit exactly.

// In steps of the response's grid. A density of this σ sums over the grid to within 0.2% of 1.
constexpr double kLeastGridSigma = 0.6;
constexpr double kLeastRoundedSigma = 0.15;  // Nearly all of such a class is at one level.

constexpr double kMostChanceCopies = 5;   // So few copies of a row cannot make a class.
constexpr double kMostCoarseSteps = 30;   // In a standard deviation, for rows to tie by chance.
constexpr double kAlwaysRealShare = 0.1;  // Of the data. It is enough for a class at any weight.

// A fit that stops at such a change, as the trial of a shape does, needs no fine quadrature.
constexpr double kLooseTolerance = 1e-3;

// The response's step on the scale of η. Through a link it is coarsest toward the edge of the
// range, where a class may sit, so it is taken as far as `spread` from the mean.
double step_in_eta(const Problem& problem, double spread) {
  const double step =
      problem.measurement.step > 0 ? problem.measurement.step : problem.totals.values.step;
  const Link link = problem.family.traits.link;
  if (link == Link::kIdentity || step == 0) {
    return step;
  }
  const double centre = problem.mean(Outcome::kWorking) + problem.offset_coefficients[0];
  const auto slope_at = [&](double eta) {
    return problem.family.traits.variant.scale.width() * link_slope(link, unlinked(link, eta));
  };
  return step / std::max(step, std::min(slope_at(centre - spread), slope_at(centre + spread)));
}

// Whole weights count rows, so a table of counts has the score of its rows. But independent rows
// of a finely measured response do not coincide by the dozen. Such weights repeat each row's chance
// error too, so a typical row with all its copies is then one row of evidence.
double weight_of_evidence(const Problem& problem) {
  const Totals& totals = problem.totals;
  if (totals.design_effect) {
    return *totals.design_effect;
  }
  const bool ties_by_chance =
      problem.family.is_discrete() || kMostCoarseSteps * problem.response_step > 1;
  if (ties_by_chance || totals.typical_weight <= kMostChanceCopies) {
    return std::min(1.0, totals.weight / static_cast<double>(totals.rows));
  }
  const double most = totals.weight * kAlwaysRealShare / rows_to_be_exact(problem.basis.own);
  return std::max(1.0, std::min(totals.typical_weight, most));
}

// For terms whose columns start at `first`.
Basis basis_of(BasisTerms terms, const Totals& totals, const Matrix& moments, std::size_t first) {
  std::vector<Index> places = {0};
  for (std::size_t column = first; column < first + terms.columns.size(); ++column) {
    places.push_back(to_index(column + 1));
    terms.centre.push_back(totals.centre[column]);
  }
  return orthonormal_basis(terms, moments(places, places));
}

// Its slopes follow those that the problem already has.
void add_formula(const ParameterTerms& terms, const std::vector<std::string>& cells,
                 Problem& problem) {
  const std::size_t first = problem.dimensions.first_parameter_term() + terms.first;
  const Basis basis =
      basis_of({terms.columns, {}, true, {}, cells}, problem.totals, problem.moments, first);
  const Index columns = std::ssize(terms.columns);
  const Index slopes = basis.size() - 1;
  std::vector<Index> rows(to_size(basis.size()), problem.own_row() + to_index(terms.own));
  std::iota(rows.begin() + 1, rows.end(), problem.effect_row());
  Matrix contrasts = basis.in_terms.bottomRightCorner(columns, slopes);
  for (std::size_t column = first; column < first + terms.columns.size(); ++column) {
    const double deviation = std::sqrt(problem.moments.diagonal()[to_index(column + 1)]);
    contrasts.row(to_index(column - first)) *= is_indicator(problem, column) ? 1 : 2 * deviation;
  }
  problem.formulas.push_back({terms, first, basis, rows, contrasts});

  problem.slope_forms.conservativeResize(Eigen::NoChange, problem.slopes() + slopes);
  auto forms = problem.slope_forms.rightCols(slopes).setZero();
  forms.row(0) = basis.in_columns.row(0).tail(slopes);
  forms.middleRows(1 + to_index(terms.first), columns) =
      basis.in_columns.bottomRightCorner(columns, slopes);
}

// A component's covariance of the effects, in their basis.
Matrix covariance_in(const Basis& effects, const Component& component) {
  const Index size = effects.size();
  Matrix covariance(size, size);
  for (Index a = 0; a < size; ++a) {
    covariance.col(a) =
        matrix_from(component.random_covariance[to_size(a)].data(), to_size(size), 1);
  }
  const auto map = effects.in_terms.triangularView<Eigen::Upper>();
  return map.solve(Matrix(map.solve(covariance).transpose()));
}

// A Λ of 0 would be a saddle, so it is kept off it. Multiples have the mean 1.
void set_effects(const Problem& problem, const Model& model, Parameters& theta) {
  const Index size = problem.effect_basis.size();
  const Index lines = problem.components(theta);
  std::vector<Matrix> covariances;
  Matrix pooled = Matrix::Zero(size, size);
  RowVector multiples = RowVector::Ones(lines);
  for (Index j = 0; j < lines; ++j) {
    covariances.emplace_back(covariance_in(problem.effect_basis, model.components[to_size(j)]) /
                                 std::pow(problem.effect_unit(theta, j), 2) +
                             1e-8 * Matrix::Identity(size, size));
    pooled += covariances.back();
    if (problem.options.constraints.random_covariance == RandomCovariance::kProportional) {
      multiples[j] = std::sqrt(covariances.back().trace());
    }
  }
  multiples /= multiples.mean();
  for (Index j = 0; j < lines; ++j) {
    const Matrix factor =
        cholesky_factor(problem.shares_effects() ? Matrix(pooled / multiples.squaredNorm())
                                                 : covariances[to_size(j)]);
    for (Index a = 0; a < size; ++a) {
      theta.col(j).segment(problem.effect_row() + to_index(triangle(to_size(a))), a + 1) =
          factor.row(a).head(a + 1);
    }
    if (problem.shares_effects()) {
      theta(problem.class_row() - 1, j) = multiples[j] - 1;
    }
  }
}

}  // namespace

// With nested terms, the restrictions also tie the shared ones.
Problem::Problem(const Specification& specification, const Terms& names, Totals counted,
                 Matrix second_moments, FitOptions chosen)
    : options(std::move(chosen)),
      totals(std::move(counted)),
      dimensions(Dimensions::of(names)),
      intercept(names.intercept),
      family(family_of(specification)),
      measurement(Measurement::of(specification)),
      point_mass(specification.point_mass),
      labelled(names.known_classes > 0),
      moments(std::move(second_moments)),
      basis(basis_of({names.predictors,
                      {},
                      names.intercept,
                      names.nested.empty() ? names.shared : std::vector<std::string>(),
                      names.cells},
                     totals, moments, 0)),
      class_basis(basis_of({names.class_covariates, {}, true, {}, names.cells}, totals, moments,
                           dimensions.predictors)),
      effect_basis(basis_of({names.effects, {}, names.random_intercept}, totals, moments,
                            dimensions.first_effect())),
      slope_forms(1 + dimensions.parameter_terms, 0),
      least_squares(Vector::Zero(basis.size())),
      residual_coefficients(
          Vector::Unit(moments.rows(), 1 + to_index(dimensions.column(Outcome::kWorking)))),
      offset_coefficients(Vector::Zero(moments.rows())) {
  for (const ParameterTerms& formula : names.formulas) {
    add_formula(formula, names.cells, *this);
  }
  shapes = family_shapes() + slopes() + effect_entries() + (shares_effects() ? 1 : 0);
  if (names.offset) {
    offset_coefficients[0] = totals.centre[dimensions.first_extra() + *names.offset];
    offset_coefficients[to_index(1 + dimensions.first_extra() + *names.offset)] = 1;
  }
  if (!names.time.empty()) {
    const std::size_t time_column = dimensions.time_column();
    time_spread = std::sqrt(moments.diagonal()[to_index(time_column + 1)]);
    if (!(time_spread > 1e-14 * std::abs(totals.centre[time_column]))) {
      throw InputError("[[--serial]] needs times that differ, but '" + names.time +
                       "' is constant");
    }
  }
  const Index width = basis.in_columns.rows();
  residual_coefficients[0] = mean(Outcome::kWorking);
  for (int pass = 0; pass < 2 && !symmetric(); ++pass) {
    const Vector fit =
        basis.in_columns.transpose() * (moments.topRows(width) * residual_coefficients);
    residual_coefficients.head(width) -= basis.in_columns * fit;
    least_squares += fit;
  }
  // A rating's strays are cut to its limits after the centre is found, which moves its mean.
  const Index y = 1 + to_index(dimensions.column(Outcome::kWorking));
  const double square = moments(y, y) - std::pow(moments(y, 0), 2);
  double spread =
      std::max(std::sqrt(std::max(square, 0.0)), 1e-6 * std::abs(mean(Outcome::kWorking)));
  spread = spread > 0 ? spread : 1;
  const double variance = residual_coefficients.dot(moments * residual_coefficients);
  scale = std::max(std::sqrt(std::max(variance, 0.0)), kLeastScale * spread);
  if (!family.traits.has_sigma) {
    scale = std::max(scale, kLeastCountScale);
  }
  residual_coefficients /= scale;
  response_spread = spread / scale;
  response_step = step_in_eta(*this, 0) / spread;

  evidence_weight = weight_of_evidence(*this);
  const double least = family.is_discrete()   ? 0
                       : measurement.step > 0 ? kLeastRoundedSigma
                                              : kLeastGridSigma;
  const double finest = least * step_in_eta(*this, spread) / scale;
  const PeakLimit peak =
      finest > 0 && measurement.step == 0 ? PeakLimit::within(family, 1 / finest) : PeakLimit();
  map = map_for(*this, names, peak);
  log_sigma_resolution = std::log(std::max(peak.height * finest, kSigmaFloor * response_spread));
  if (names.intercept && names.shared.empty() && names.nested.empty() && basis.aliased.empty()) {
    from_centred = basis.products.transpose();
  }
}

bool is_indicator(const Problem& problem, std::size_t column) {
  const double mean = problem.totals.centre[column];
  const double variance = problem.moments.diagonal()[to_index(column + 1)];
  return std::abs(variance - mean * (1 - mean)) <= 1e-9 * variance;
}

const ParameterFormula* Problem::formula_of(Index row) const {
  const auto found = std::ranges::find(formulas, row, [](const auto& of) { return of.rows[0]; });
  return found == formulas.end() ? nullptr : &*found;
}

Conditional Problem::typical_count(double of_shape) const {
  return {.eta = mean(Outcome::kWorking) + offset_coefficients[0],
          .shapes = {of_shape},
          .trials = family.has_trials() ? mean(Outcome::kTrials) : 1};
}

RowVector Problem::priors(const Parameters& theta) const {
  const RowVector odds = (theta.row(class_row()).array() - theta.row(class_row()).maxCoeff()).exp();
  return odds / odds.sum();
}

// In a family of counts, the other classes also have rows at the point.
Parameters Problem::with_point_mass(const Parameters& regressions) const {
  if (!point_mass) {
    return regressions;
  }
  const double share =
      std::clamp(totals.values.at_point / (family.is_discrete() ? 2 : 1), 1e-3, 0.999);
  Parameters theta = Parameters::Zero(height(), regressions.cols() + 1);
  theta.leftCols(regressions.cols()) = regressions;
  theta.row(class_row()) << (priors(regressions) * (1 - share)).cwiseMax(1e-100).array().log(),
      std::log(share);
  return theta;
}

Parameters Problem::part_of(const Parameters& whole) const {
  return rows_in_whole.empty() ? whole : Parameters(whole(rows_in_whole, Eigen::indexing::all));
}

Parameters Problem::pooled(Index k) const {
  if (is_joint()) {
    return by_parts(*this, [k](const Problem& part) { return part.pooled(k); });
  }
  constexpr double kLambda = 0.7;
  Parameters theta = Parameters::Zero(height(), k);
  for (Index s = 0; s < family_shapes(); ++s) {
    theta.row(shape_row() + s).setConstant(shape_link(s, family_shape(s).start));
  }
  for (std::size_t effect = 1; effect <= to_size(effect_basis.size()); ++effect) {
    theta.row(effect_row() + to_index(triangle(effect)) - 1).setConstant(kLambda);
  }
  return theta;
}

Matrix Problem::lambda(const Parameters& theta, Index j) const {
  return symmetric_from(theta.col(j).data() + effect_row(), to_size(effect_basis.size()))
      .triangularView<Eigen::Lower>();
}

double Problem::effect_unit(const Parameters& theta, Index j) const {
  return effects_follow_sigma()    ? scale * std::exp(theta(sigma_row(), j))
         : family.traits.has_sigma ? scale
                                   : 1;
}

Matrix Problem::coefficients(const Parameters& theta) const {
  return basis.in_terms * ((scale * theta.topRows(terms())).colwise() + least_squares);
}

Vector Problem::centred_line(const Vector& component) const {
  return basis.in_columns * (least_squares + scale * component.head(terms()));
}

// A term is (its centre) × 1 + its centred column, and an orthonormal basis gives a function's
// coordinates by inner products.
Parameters Problem::from_model(const Model& model) const {
  if (is_joint()) {
    return joint_parameters(*this, model);
  }
  const auto coordinates = [this](const Basis& in, std::size_t first,
                                  const std::vector<double>& coefficients) {
    const Index columns = in.in_columns.rows() - 1;
    const Vector all = matrix_from(coefficients.data(), coefficients.size(), 1);
    const Vector centre = matrix_from(&totals.centre[first], to_size(columns), 1);
    Vector form = Vector::Zero(moments.rows());
    form.segment(to_index(first) + 1, columns) = all.tail(columns);
    form[0] = (all.size() > columns ? all[0] : 0) + centre.dot(all.tail(columns));
    const Vector dual = moments * form;
    Vector products = dual.segment(to_index(first), columns + 1);
    products[0] = dual[0];
    return Vector(in.in_columns.transpose() * products);
  };
  Parameters theta = pooled(to_index(model.components.size()));
  for (Index j = 0; j < theta.cols(); ++j) {
    const Component& component = model.components[to_size(j)];
    theta.col(j).head(terms()) =
        (coordinates(basis, 0, component.coefficients) - least_squares) / scale;
    theta(sigma_row(), j) = component.sigma > 0 ? std::log(component.sigma / scale) : 0;
    for (Index s = 0; s < family_shapes(); ++s) {
      if (family_shape(s).value_in(component)) {
        theta(shape_row() + s, j) =
            linked(family_shape(s).link, family.bare_shape(to_size(s), component));
      }
    }
    for (const ParameterFormula& formula : formulas) {
      if (const auto& given = coefficients_for(formula.terms.name, component); !given.empty()) {
        theta(formula.rows, j) = coordinates(formula.basis, formula.first_column, given);
        theta(sigma_row(), j) -= formula.rows[0] == sigma_row() ? std::log(scale) : 0;
      }
    }
    if (dimensions.covariates > 0 && !component.class_coefficients.empty()) {
      theta.col(j).tail(class_terms()) =
          coordinates(class_basis, dimensions.predictors, component.class_coefficients);
    } else {
      theta(class_row(), j) = std::log(std::max(component.weight, 1e-12));
    }
  }
  if (effect_basis.size() > 0 &&
      std::ssize(model.components[0].random_covariance) == effect_basis.size()) {
    set_effects(*this, model, theta);
  }
  return map.constrained(std::move(theta));
}

Query Problem::outline(QueryKind kind, Index classes) const {
  if (is_joint()) {
    return query_by_parts(*this, [=](const Problem& part) { return part.outline(kind, classes); });
  }
  std::vector<std::size_t> owners;
  for (const ParameterFormula& formula : formulas) {
    owners.insert(owners.end(), formula.rows.size() - 1, formula.terms.own);
  }
  return {
      .kind = kind,
      .law = &family,
      .k = to_size(classes),
      .mirrored = symmetric() && (kind == QueryKind::kGradient || kind == QueryKind::kCritic),
      .effects = to_size(effect_basis.size()),
      .point_mass = point_mass,
      .slopes = owners,
      .measurement = measurement,
      .quadrature = options.tolerance < kLooseTolerance ? Quadrature::kFine : Quadrature::kCoarse,
      .effect_unit = !shares_effects()         ? 0
                     : family.traits.has_sigma ? scale
                                               : 1};
}

Query Problem::query(QueryKind kind, const Parameters& theta, const Parameters& tilt) const {
  if (is_joint()) {
    return query_by_parts(
        *this, [&](const Problem& part) { return part.query(kind, part.part_of(theta)); });
  }
  Query query = outline(kind, theta.cols());
  Matrix effects = Matrix::Zero(to_index(1 + dimensions.effects), effect_basis.size());
  effects.topRows(effect_basis.in_columns.rows()) = effect_basis.in_columns;
  append(effects, query.settings);
  append(slope_forms, query.settings);
  const Index lines = to_index(query.lines());
  const RowVector per_unit = index_units(theta).head(lines).cwiseInverse();
  const auto add_player = [&](const Parameters& player, double sign, const Vector& origin,
                              double log_unit) {
    Matrix forms = origin.replicate(1, lines);
    forms.topRows(basis.in_columns.rows()) +=
        sign * basis.in_columns.lazyProduct(player.topLeftCorner(terms(), lines));
    append(forms * per_unit.asDiagonal(), query.indices);
    append(class_basis.in_columns.lazyProduct(player.bottomRows(class_terms())), query.log_priors);
    Matrix own = player.middleRows(own_row(), own_rows());
    own.topRows(shape_row() - own_row()).array() += log_unit;
    append(own, query.parameters);
  };
  if (family.traits.has_sigma) {
    add_player(theta, -1, residual_coefficients, std::log(scale));
  } else {
    Vector pooled_eta = offset_coefficients;
    pooled_eta.head(basis.in_columns.rows()) += basis.in_columns * least_squares;
    add_player(theta, 1, pooled_eta / scale, 0);
  }
  if (kind == QueryKind::kCritic) {
    add_player(tilt, 1, Vector::Zero(residual_coefficients.size()), 0);
  }
  return query;
}

}  // namespace wmlr
