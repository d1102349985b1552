#include "analyse/fit_check/estimation.hpp"

#include <cmath>
#include <numeric>

#include "analyse/questions/covariances.hpp"
#include "estimate/inference/information.hpp"

namespace wmlr {
namespace {

// A column for each free parameter: its gradient, as weights on the test's features.
Matrix free_gradients(const Problem& problem, const Parameters& theta, Index features) {
  const FreeParameters free = problem.map.free_parameters(theta.cols());
  const Matrix of_class = gradient_map(problem);
  const RowVector units = problem.index_units(theta);
  Matrix gradients = Matrix::Zero(features, free.count);
  for (std::size_t entry = 0; entry < free.source.size(); ++entry) {
    const Index j = to_index(entry) / problem.height();
    const Index row = to_index(entry) % problem.height();
    if (free.source[entry] >= 0) {
      gradients.col(free.source[entry]).segment(j * of_class.cols(), of_class.cols()) +=
          free.sign[entry] / (row < problem.terms() ? units[j] : 1) * of_class.row(row).transpose();
    }
  }
  return free.directions.size() == 0 ? gradients : Matrix(gradients * free.directions);
}

// The same gradients, were each predictor shifted and stretched to be as it was in the model's fit.
Matrix as_in_fit(const Model& model, const Problem& problem, Index classes, Matrix gradients) {
  const Diagnostics& then = model.diagnostics;
  const Vector now = predictor_deviations(problem);
  const Index width = gradient_map(problem).cols();
  for (Index term = 0; term < now.size() && !then.term_means.empty(); ++term) {
    const std::size_t place = to_size(term) + (problem.intercept ? 1 : 0);
    for (Index j = 0; j < classes && now[term] > 0; ++j) {
      auto slope = gradients.row(j * width + 1 + term);
      gradients.row(j * width) +=
          (then.term_means[place] - problem.totals.centre[to_size(term)]) * slope;
      slope *= then.term_deviations[place] / now[term];
    }
  }
  return gradients;
}

Matrix congruent(const Matrix& matrix, const Matrix& columns) {
  return times(columns.transpose(), times(matrix, columns));
}

// The fit's error, were its information that of these rows, once they are given the fit's size and
// each term's mean and spread.
Matrix error_by_information(const Model& model, const Problem& fitted, const Parameters& theta,
                            const FeatureMoments& moments) {
  const Matrix gradients = free_gradients(fitted, theta, moments.slopes.rows());
  const Matrix earlier = as_in_fit(model, fitted, theta.cols(), gradients);
  const Matrix per_gradient = gradients * pseudo_inverse(congruent(moments.slopes, earlier));
  return fitted.totals.units / model.observations *
         congruent(congruent(moments.variance, earlier), per_gradient.transpose());
}

// From the entries of a class's Ψ = B Λ Λᵀ Bᵀ to those of Λ, where B is its unit and multiple times
// the basis. dΛ = Λ Φ((B Λ)⁻¹ dΨ (B Λ)⁻ᵀ), where Φ is the lower triangle with half the diagonal.
Matrix effect_slopes(const Problem& problem, const Parameters& theta, Index j) {
  const Matrix lambda = problem.lambda(theta, j);
  const Index size = lambda.rows();
  const double unit = problem.effect_unit(theta, j) * problem.effect_multiple(theta, j);
  const Matrix inverse = lambda.triangularView<Eigen::Lower>().solve(
      Matrix(problem.effect_basis.in_terms.triangularView<Eigen::Upper>().solve(
          Matrix(Matrix::Identity(size, size) / unit))));
  Matrix slopes(problem.effect_entries(), problem.effect_entries());
  for (Index a = 0, column = 0; a < size; ++a) {
    for (Index b = a; b < size; ++b, ++column) {
      const Matrix half = inverse.col(a).lazyProduct(inverse.col(b).transpose()) / (a == b ? 2 : 1);
      Matrix lower = Matrix(half + half.transpose()).triangularView<Eigen::Lower>();
      lower.diagonal() /= 2;
      const Matrix change = lambda * lower;
      for (Index row = 0; row < size; ++row) {
        slopes.col(column).segment(to_index(triangle(to_size(row))), row + 1) =
            change.row(row).head(row + 1);
      }
    }
  }
  return slopes;
}

// From coefficients on some terms to those on 1 and the centred columns that start at `first`.
Matrix centring(const Problem& problem, std::size_t first, std::size_t columns, bool intercept) {
  Matrix map = Matrix::Identity(to_index(columns) + 1, to_index(columns) + 1);
  for (std::size_t column = 0; column < columns; ++column) {
    map(0, to_index(column) + 1) = problem.totals.centre[first + column];
  }
  return map.rightCols(map.cols() - (intercept ? 0 : 1));
}

// From the coefficients of a formula to the class's own parameters. An orthonormal basis gives a
// function's coordinates by inner products.
Matrix formula_slopes(const Problem& problem, const ParameterFormula& formula) {
  const std::size_t columns = formula.terms.columns.size();
  std::vector<Index> places(1 + columns);
  std::iota(places.begin() + 1, places.end(), to_index(1 + formula.first_column));
  Matrix slopes = Matrix::Zero(problem.class_row(), std::ssize(places));
  slopes(formula.rows, Eigen::indexing::all) =
      Matrix(Matrix(formula.basis.in_columns.transpose()) *
             Matrix(Matrix(problem.moments(places, places)) *
                    centring(problem, formula.first_column, columns, true)));
  return slopes.bottomRows(problem.own_rows());
}

// A column for each of parameters_of(model): its gradient, as weights on the test's features.
Matrix saved_gradients(const Model& model, const Problem& problem, const Parameters& theta,
                       Index features) {
  const Dimensions& dimensions = problem.dimensions;
  const Index width = gradient_map(problem).cols();
  const Index class_row = width - to_index(dimensions.class_width());
  Matrix gradients = Matrix::Zero(features, std::ssize(parameters_of(model)));
  Index column = 0;
  for (Index j = 0; j < theta.cols(); ++j) {
    const auto put = [&](Index row, const Matrix& block) {
      gradients.block(j * width + row, column, block.rows(), block.cols()) = block;
      column += block.cols();
    };
    const Component& component = model.components[to_size(j)];
    if (!component.point_mass) {
      const bool scaled = problem.family.traits.has_sigma;
      put(0, centring(problem, 0, dimensions.predictors, problem.intercept) /
                 (scaled ? component.sigma : 1));
      Index row = to_index(dimensions.term_width());
      if (scaled) {
        put(row++, Matrix::Constant(1, 1, model.sigma_terms.empty() ? 1 / component.sigma : 0));
      }
      for (Index s = 0; s < problem.family_shapes(); ++s) {
        const double per_unit = problem.formula_of(problem.shape_row() + s) != nullptr
                                    ? 0
                                    : 1 / problem.family.shape_slope(to_size(s), component);
        if (s > 0 && problem.family_shape(s).is_gap) {  // The threshold below it narrows the gap.
          gradients(j * width + row, column - 1) = -per_unit;
        }
        put(row++, Matrix::Constant(1, 1, per_unit));
      }
      for (const ParameterFormula& formula : problem.formulas) {
        put(to_index(dimensions.term_width()), formula_slopes(problem, formula));
      }
      if (!model.random_terms.empty()) {
        const Index own = to_index(dimensions.term_width());
        const Index effects = own + problem.effect_row() - problem.own_row();
        if (problem.effects_follow_sigma()) {  // Λ falls as σ rises, for the same Ψ.
          gradients.middleRows(j * width + effects, problem.effect_entries()) -=
              theta.col(j)
                  .segment(problem.effect_row(), problem.effect_entries())
                  .lazyProduct(RowVector(gradients.row(j * width + own)));
        }
        put(effects, effect_slopes(problem, theta, j));
      }
    }
    put(class_row, Matrix::Constant(1, 1, model.class_terms.empty() ? 1 / component.weight : 0));
    if (!model.class_terms.empty() && j > 0) {
      put(class_row, centring(problem, dimensions.predictors, dimensions.covariates, true));
    }
  }
  return gradients;
}

// The fit's error by its saved covariance, if it has one. A term that was left out is exactly 0.
std::optional<Matrix> saved_error(const Model& model, const Problem& fitted,
                                  const Parameters& theta, Index features) {
  const std::optional<Covariances> saved = Covariances::of(model);
  if (!saved) {
    return std::nullopt;
  }
  const std::vector<Parameter>& parameters = saved->parameters();
  Matrix covariance(parameters.size(), parameters.size());
  for (std::size_t a = 0; a < parameters.size(); ++a) {
    for (std::size_t b = 0; b < parameters.size(); ++b) {
      const bool left_out = parameters[a].value == 0 || parameters[b].value == 0;
      covariance(to_index(a), to_index(b)) = left_out ? 0 : saved->at(a, b);
    }
  }
  return congruent(covariance, saved_gradients(model, fitted, theta, features).transpose());
}

// Rows far from the model swell the data's share of the slopes, and G V Gᵀ would then excuse any
// gap. An error that is inferred from the same slopes shrinks as they grow.
bool is_swollen(const Matrix& saved, const FeatureMoments& moments) {
  return saved.cwiseProduct(moments.slopes).sum() > 2 * saved.cwiseProduct(moments.of_model).sum();
}

// A parameter of the noise that ends on a bound is saved with no error, though it has some. A
// multiple of the effects is not saved apart from them, so it is not counted.
bool rests_on_a_bound(const Problem& fitted, Index classes, const Matrix& saved,
                      const Matrix& by_information) {
  constexpr double kNoError = 0.01;
  const Index width = gradient_map(fitted).cols();
  for (Index j = 0; j < classes; ++j) {
    const auto own = Eigen::seqN(j * width + to_index(fitted.dimensions.term_width()),
                                 fitted.own_rows() - (fitted.shares_effects() ? 1 : 0));
    if ((saved.diagonal()(own).array() < kNoError * by_information.diagonal()(own).array()).any()) {
      return true;
    }
  }
  return false;
}

}  // namespace

Vector predictor_deviations(const Problem& problem) {
  Vector deviations =
      problem.moments.diagonal().segment(1, to_index(problem.dimensions.predictors)).cwiseSqrt();
  for (Index term = 0; term < deviations.size(); ++term) {
    const double rounding = 1e-13 * std::abs(problem.totals.centre[to_size(term)]);
    deviations[term] = deviations[term] > rounding ? deviations[term] : 0;
  }
  return deviations;
}

Matrix blended_covariance(const MisfitLayout& layout, const double* reply, double weight,
                          double draws, double share) {
  if (layout.guarded) {
    return symmetric_from(reply + layout.of_model(), layout.width());
  }
  const Vector gaps = matrix_from(reply, layout.width(), 1);
  const Matrix of_data = symmetric_from(reply + layout.of_data(), layout.width()) -
                         gaps.lazyProduct(gaps.transpose()) / weight;
  return (1 - share) * symmetric_from(reply + layout.of_model(), layout.width()) +
         share / (1 + 1 / draws) * of_data;
}

void allow_for_fitting(const Problem& fitted, const Parameters& theta,
                       const FeatureMoments& moments, double least, Gaps& gaps) {
  const Matrix gradients = free_gradients(fitted, theta, moments.slopes.rows());
  const Matrix slopes = times(moments.slopes, gradients);
  gaps.project_out(times(slopes, pseudo_inverse(times(gradients.transpose(), slopes), least)),
                   gradients);
}

bool allow_for_earlier_fit(const Model& model, const Problem& fitted, const Parameters& theta,
                           const FeatureMoments& moments, Gaps& gaps) {
  const Matrix by_information = error_by_information(model, fitted, theta, moments);
  const std::optional<Matrix> saved = saved_error(model, fitted, theta, moments.slopes.rows());
  const bool known = saved && saved->allFinite() && !is_swollen(*saved, moments) &&
                     !rests_on_a_bound(fitted, theta.cols(), *saved, by_information);
  gaps.add_covariance(congruent(known ? *saved : by_information, moments.slopes));

  // The fit's error δ has |δ|² near p/m, so its square shifts the sums of n rows by about √n p/m
  // standard deviations in all. That is spread over a few times p directions. Taking |δ|² from V
  // at the new x would let one far row excuse every gap.
  constexpr double kSecondOrderShare = 0.4;
  const auto parameters = static_cast<double>(fitted.map.count(theta.cols()));
  gaps.add_covariance(kSecondOrderShare * fitted.totals.units * parameters /
                      std::pow(model.observations, 2) * moments.variance);
  return known;
}

}  // namespace wmlr
