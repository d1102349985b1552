#include "estimate/privacy/estimates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/file/parameters.hpp"

namespace wmlr::privacy {
namespace {

// The interval of a σ is normal in its log, and that of a weight in its logit.
ErrorInterval interval_of(const Parameter& parameter, double error, double level) {
  const double z = normal_family().quantile(Tail::kUpper, (1 - level) / 2, {});
  const double value = parameter.value;
  if (parameter.is_coefficient() || error == 0) {
    return {error, value - z * error, value + z * error};
  }
  if (parameter.kind == "sigma") {
    return {error, value * std::exp(-z * error / value), value * std::exp(z * error / value)};
  }
  const double ratio = std::exp(z * error / (value * (1 - value)));
  const double odds_against = (1 - value) / value;
  return {error, 1 / (1 + odds_against * ratio), 1 / (1 + odds_against / ratio)};
}

}  // namespace

void add_estimates(const Mixture& mixture, const std::optional<Matrix>& covariance,
                   const Population& population, Model& model) {
  std::vector<std::size_t> order(mixture.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t j) { return -mixture[j].log_weight; });
  const Matrix to_coefficients = population.to_coefficients();
  const Index p = to_coefficients.rows();
  const Index width = to_index(ScoreLayout(population.terms).width);
  const Index size = width * to_index(mixture.size());

  // Of the model's parameters, in those of θ and the last log weight.
  Matrix slopes = Matrix::Zero(size, size);
  for (Index row = 0; const std::size_t j : order) {
    const Index first = width * to_index(j);
    Component& component = model.components.emplace_back();
    append(to_coefficients * matrix_from(mixture[j].line.data(), to_size(p), 1),
           component.coefficients);
    component.sigma =
        population.terms.family->traits.has_sigma ? std::exp(mixture[j].log_sigma) : 0;
    component.weight = std::exp(mixture[j].log_weight);
    component.effective_rows = component.weight * static_cast<double>(model.rows);
    if (has_groups(model.specification)) {
      component.effective_groups = component.weight * model.observations;
    }
    slopes.block(row, first, p, p) = to_coefficients;
    slopes(row + p, first + p) = component.sigma;
    row += width;
    for (std::size_t l = 0; l < mixture.size(); ++l) {
      slopes(row - 1, width * to_index(l + 1) - 1) =
          component.weight * ((l == j ? 1 : 0) - std::exp(mixture[l].log_weight));
    }
  }
  if (!covariance) {
    return;
  }
  slopes.conservativeResize(size, size - 1);
  const Matrix of_parameters = Matrix(slopes * *covariance) * Matrix(slopes.transpose());
  std::vector<ErrorInterval> intervals;
  for (const Parameter& parameter : parameters_of(model)) {
    const Index place = to_index(intervals.size());
    intervals.push_back(
        interval_of(parameter, std::sqrt(of_parameters(place, place)), model.level));
  }
  set_errors(intervals, model);
  set_covariance_matrix(
      [&](std::size_t a, std::size_t b) { return of_parameters(to_index(a), to_index(b)); }, model);
}

}  // namespace wmlr::privacy
