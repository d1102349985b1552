#include "check/estimation.hpp"

#include <cmath>

#include "inference/information.hpp"

namespace wmlr {
namespace {

// A column for each free parameter: its score, as weights on the test's features.
Matrix free_scores(const Problem& problem, const Parameters& theta, Index features) {
  const FreeParameters free = problem.map.free_parameters(theta.cols());
  const Matrix of_class = score_map(problem);
  const RowVector units = problem.index_units(theta);
  Matrix scores = Matrix::Zero(features, free.count);
  for (std::size_t entry = 0; entry < free.source.size(); ++entry) {
    const Index j = to_index(entry) / problem.height();
    const Index row = to_index(entry) % problem.height();
    if (free.source[entry] >= 0) {
      scores.col(free.source[entry]).segment(j * of_class.cols(), of_class.cols()) +=
          free.sign[entry] / (row < problem.terms() ? units[j] : 1) * of_class.row(row).transpose();
    }
  }
  return free.directions.size() == 0 ? scores : Matrix(scores * free.directions);
}

// The same scores, were each predictor shifted and stretched to be as it was in the model's fit.
Matrix as_in_fit(const Model& model, const Problem& problem, Index classes, Matrix scores) {
  const Diagnostics& then = model.diagnostics;
  const Vector now = predictor_deviations(problem);
  const Index width = score_map(problem).cols();
  for (Index term = 0; term < now.size() && !then.term_means.empty(); ++term) {
    const std::size_t place = to_size(term) + (problem.intercept ? 1 : 0);
    for (Index j = 0; j < classes && now[term] > 0; ++j) {
      auto slope = scores.row(j * width + 1 + term);
      scores.row(j * width) +=
          (then.term_means[place] - problem.totals.centre[to_size(term)]) * slope;
      slope *= then.term_deviations[place] / now[term];
    }
  }
  return scores;
}

Matrix congruent(const Matrix& matrix, const Matrix& columns) {
  return Matrix(columns.transpose()) * Matrix(matrix * columns);
}

}  // namespace

Vector predictor_deviations(const Problem& problem) {
  Vector deviations =
      problem.moments.diagonal().segment(1, to_index(problem.shape.predictors)).cwiseSqrt();
  for (Index term = 0; term < deviations.size(); ++term) {
    const double rounding = 1e-13 * std::abs(problem.totals.centre[to_size(term)]);
    deviations[term] = deviations[term] > rounding ? deviations[term] : 0;
  }
  return deviations;
}

Matrix blended_covariance(const MisfitLayout& layout, const double* reply, double weight,
                          double draws, double share) {
  const Vector gaps = matrix_from(reply, layout.width(), 1);
  const Matrix of_data = symmetric_from(reply + layout.of_data(), layout.width()) -
                         gaps.lazyProduct(gaps.transpose()) / weight;
  return (1 - share) * symmetric_from(reply + layout.of_model(), layout.width()) +
         share / (1 + 1 / draws) * of_data;
}

void allow_for_fitting(const Problem& fitted, const Parameters& theta,
                       const FeatureMoments& moments, Gaps& gaps) {
  const Matrix scores = free_scores(fitted, theta, moments.slopes.rows());
  const Matrix per_score =
      Matrix(moments.slopes * scores) * pseudo_inverse(congruent(moments.slopes, scores));
  gaps.project_out(per_score * Matrix(scores.transpose()));
}

void allow_for_earlier_fit(const Model& model, const Problem& fitted, const Parameters& theta,
                           const FeatureMoments& moments, Gaps& gaps) {
  const Matrix scores = free_scores(fitted, theta, moments.slopes.rows());
  const Matrix earlier = as_in_fit(model, fitted, theta.cols(), scores);
  const Matrix per_score =
      Matrix(moments.slopes * scores) * pseudo_inverse(congruent(moments.slopes, earlier));
  gaps.add_covariance(fitted.totals.units / model.observations *
                      congruent(congruent(moments.variance, earlier), per_score.transpose()));

  // The fit's error δ has |δ|² near p/m, so its square shifts the sums of n rows by about √n p/m
  // standard deviations in all. That is spread over a few times p directions.
  constexpr double kSecondOrderShare = 0.4;
  const auto parameters = static_cast<double>(scores.cols());
  gaps.add_covariance(kSecondOrderShare * fitted.totals.units * parameters /
                      std::pow(model.observations, 2) * moments.variance);
}

}  // namespace wmlr
