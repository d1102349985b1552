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
    if (row >= problem.shape_row() && row < problem.slope_row() && rule.tie != Tie::kFixed) {
      rule.lowest = std::log(kLeastDegrees);
    }
  }
  return ParameterMap(std::move(rules));
}

// A column for each entry of a column of θ, as a form.
Matrix multipliers(const Problem& problem, double unit) {
  const Matrix& classes = problem.class_basis.in_columns;
  Matrix forms = Matrix::Zero(problem.moments.rows(), problem.height());
  forms.topLeftCorner(problem.basis.in_columns.rows(), problem.terms()) =
      unit * problem.basis.in_columns;
  forms.row(0).segment(problem.own_row(), problem.own_rows()).setOnes();
  const Matrix& slopes = problem.slope_forms;
  forms.row(0).segment(problem.slope_row(), slopes.cols()) = slopes.row(0);
  forms.block(1 + to_index(problem.dimensions.first_parameter_term()), problem.slope_row(),
              slopes.rows() - 1, slopes.cols()) = slopes.bottomRows(slopes.rows() - 1);
  forms.row(0).tail(classes.cols()) = classes.row(0);
  forms.block(problem.basis.in_columns.rows(), problem.class_row(), classes.rows() - 1,
              classes.cols()) = classes.bottomRows(classes.rows() - 1);
  return forms;
}

// Inserts zeros at one place in each of the equal parts of a list.
void insert_zeros(std::size_t parts, std::size_t place, std::size_t count,
                  std::vector<double>& list) {
  const std::size_t width = list.size() / parts;
  for (std::size_t part = parts; part-- > 0;) {
    list.insert(list.begin() + to_index(part * width + place), count, 0.0);
  }
}

}  // namespace

Player::Player(const Problem& of, const Problem& of_witness)
    : problem(of), design(of_witness), map(with_finite_variance(of)) {
  const Matrix forms = multipliers(problem, problem.scale / design.scale);
  term_moments_ = Matrix(forms.transpose()) * Matrix(problem.moments * forms);
}

// As if the local matrix were the same at every x. That is near enough to shape a first step.
Matrix Player::from_local(const double* triangle, std::size_t local) const {
  const Matrix mean = symmetric_from(triangle, local);
  const Index height = problem.height();
  const Index per_class = problem.own_rows() - problem.slopes() + 2;
  const auto local_of = [&](Index entry) {
    const Index row = entry % height;
    const bool is_slope = row >= problem.slope_row() && row < problem.class_row();
    return entry / height * per_class +
           (is_slope ? 1 : std::clamp<Index>(row - problem.own_row() + 1, 0, per_class - 1));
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
  const TransportLayout layout(query, design.dimensions);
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
        matrix_from(reply + TransportLayout::kGradient, gradient_width(query, design.dimensions),
                    layout.moving_classes);
    const Matrix& terms = problem.basis.in_columns;
    const Matrix& classes = problem.class_basis.in_columns;
    Matrix gradient(problem.height(), scores.cols());
    gradient << problem.scale / design.scale *
                    terms.transpose().lazyProduct(scores.topRows(terms.rows())),
        scores.middleRows(to_index(design.dimensions.term_width()), problem.own_rows()),
        classes.transpose().lazyProduct(scores.bottomRows(classes.rows()));
    reading.gradient = gradient.reshaped() / weight;
  }
  if (layout.detail == TransportDetail::kMatrices) {
    reading.curvature = from_local(reply + layout.curvature, layout.local) / weight;
    reading.scatter = from_local(reply + layout.scatter, layout.local) / weight;
  }
  return reading;
}

Query Player::query(QueryKind kind, const Parameters& theta) const {
  Query query = problem.query(kind, theta);
  const Dimensions& own = problem.dimensions;
  const Dimensions& all = design.dimensions;
  insert_zeros(query.k, 1 + own.first_effect(), all.parameter_terms - own.parameter_terms,
               query.indices);
  insert_zeros(query.k, own.term_width(), all.predictors - own.predictors, query.indices);
  insert_zeros(query.k, query.own_parameters(), to_size(design.slopes() - problem.slopes()),
               query.parameters);
  query.slopes.resize(to_size(design.slopes()));  // All are of σ.
  for (std::size_t at = 0; at < query.parameters.size(); at += query.own_parameters()) {
    query.parameters[at] -= std::log(design.scale);
  }
  return query;
}

Query transport_query(QueryKind kind, const Position& model, const Position& witness,
                      double fraction, TransportDetail detail, Mover mover) {
  Query query = model.player.query(kind, model.theta);
  const Query other = witness.player.query(kind, witness.theta);
  for (const auto list : {&Query::indices, &Query::log_priors, &Query::parameters}) {
    (query.*list).insert((query.*list).end(), (other.*list).begin(), (other.*list).end());
  }
  query.settings = other.settings;
  query.settings.insert(
      query.settings.end(),
      {static_cast<double>(query.k), static_cast<double>(detail), static_cast<double>(mover)});
  query.k += other.k;
  query.fraction = fraction;
  return query;
}

}  // namespace wmlr::wasserstein
