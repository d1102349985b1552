#include "estimate/wasserstein/player.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace wmlr::wasserstein {
namespace {

ParameterMap with_finite_variance(const Problem& problem) {
  std::vector<RowRule> rules;
  for (Index row = 0; row < problem.height(); ++row) {
    RowRule& rule = rules.emplace_back(problem.map.rule(row));
    if (row >= problem.shape_row() && row < problem.class_row() && rule.tie != Tie::kFixed) {
      rule.lowest = std::log(kLeastDegrees);
    }
  }
  return ParameterMap(std::move(rules));
}

// A column for each entry of a column of θ, as a form.
Matrix multipliers(const Problem& problem) {
  const Matrix& classes = problem.class_basis.in_columns;
  Matrix forms = Matrix::Zero(problem.moments.rows(), problem.height());
  forms.topLeftCorner(problem.basis.in_columns.rows(), problem.terms()) = problem.basis.in_columns;
  forms.row(0).segment(problem.own_row(), problem.own_rows()).setOnes();
  forms.row(0).tail(classes.cols()) = classes.row(0);
  forms.block(problem.basis.in_columns.rows(), problem.class_row(), classes.rows() - 1,
              classes.cols()) = classes.bottomRows(classes.rows() - 1);
  return forms;
}

}  // namespace

Player::Player(const Problem& of) : problem(of), map(with_finite_variance(of)) {
  const Matrix forms = multipliers(problem);
  term_moments_ = Matrix(forms.transpose()) * Matrix(problem.moments * forms);
}

// As if the local matrix were the same at every x. That is near enough to shape a first step.
Matrix Player::from_local(const double* triangle, std::size_t local) const {
  const Matrix mean = symmetric_from(triangle, local);
  const Index height = problem.height();
  const Index per_class = problem.own_rows() + 2;
  const auto local_of = [&](Index entry) {
    return entry / height * per_class +
           std::clamp<Index>(entry % height - problem.own_row() + 1, 0, per_class - 1);
  };
  const Index size = mean.rows() / per_class * height;
  Matrix whole(size, size);
  for (Index b = 0; b < size; ++b) {
    for (Index a = 0; a < size; ++a) {
      whole(a, b) = mean(local_of(a), local_of(b)) * term_moments_(a % height, b % height);
    }
  }
  return whole;
}

Reading Player::read(const Query& query, std::span<const double>& sums) const {
  const TransportLayout layout(query, problem.dimensions);
  const double* reply = std::exchange(sums, sums.subspan(layout.size)).data();
  const double weight = reply[TransportLayout::kPowers];
  const std::optional<double>& design_effect = problem.totals.design_effect;
  const double* powers =
      reply + (design_effect ? TransportLayout::kSurveyPowers : TransportLayout::kPowers);

  Reading reading;
  const double mean = reading.value = reply[TransportLayout::kPowers + 1] / weight;
  reading.rows = weight / design_effect.value_or(1);
  const double variance = (powers[2] - 2 * mean * powers[1]) / powers[0] + mean * mean;
  reading.std_error = std::sqrt(std::max(variance, 0.0) / reading.rows);
  if (layout.detail != TransportDetail::kValue) {
    const Matrix scores =
        matrix_from(reply + TransportLayout::kGradient, gradient_width(query, problem.dimensions),
                    layout.moving_classes);
    const Matrix& terms = problem.basis.in_columns;
    const Matrix& classes = problem.class_basis.in_columns;
    Matrix gradient(problem.height(), scores.cols());
    gradient << terms.transpose().lazyProduct(scores.topRows(terms.rows())),
        scores.middleRows(terms.rows(), problem.own_rows()),
        classes.transpose().lazyProduct(scores.bottomRows(classes.rows()));
    reading.gradient = gradient.reshaped() / weight;
  }
  if (layout.detail == TransportDetail::kMatrices) {
    reading.curvature = from_local(reply + layout.curvature, layout.local) / weight;
    reading.scatter = from_local(reply + layout.scatter, layout.local) / weight;
  }
  return reading;
}

Query transport_query(QueryKind kind, const Position& model, const Position& witness,
                      double fraction, TransportDetail detail, Mover mover) {
  Query query = model.player.problem.query(kind, model.theta);
  const Query other = witness.player.problem.query(kind, witness.theta);
  for (const auto list : {&Query::indices, &Query::log_priors, &Query::parameters}) {
    (query.*list).insert((query.*list).end(), (other.*list).begin(), (other.*list).end());
  }
  for (std::size_t at = 0; at < query.parameters.size(); at += query.own_parameters()) {
    query.parameters[at] -= std::log(model.player.problem.scale);
  }
  query.settings = {static_cast<double>(query.k), static_cast<double>(detail),
                    static_cast<double>(mover)};
  query.k += other.k;
  query.fraction = fraction;
  return query;
}

}  // namespace wmlr::wasserstein
