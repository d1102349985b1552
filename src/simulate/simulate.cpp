#include "wmlr/simulate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "design/terms.hpp"
#include "families/family.hpp"
#include "predict/mixture.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Each group of rows has the stream kFirstGroupStream + its index. These are far from the small
// streams that a fit uses, so that a start with the same seed knows nothing of the truth.
constexpr std::uint64_t kTruthStream = 1ULL << 62U;
constexpr std::uint64_t kShiftStream = kTruthStream + 1;
constexpr std::uint64_t kFirstGroupStream = kTruthStream + 2;

constexpr std::size_t kSimulatedBlockRows = 4096;
constexpr double kOutlierWidth = 10;

std::size_t pieces_of(std::size_t total, std::size_t size) { return (total + size - 1) / size; }

std::vector<double> point_on_sphere(std::size_t size, double radius, Random& random) {
  std::vector<double> point(size);
  std::generate(point.begin(), point.end(), [&] { return random.normal(); });
  const double length =
      std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0));
  for (double& value : point) {
    value *= radius / length;
  }
  return point;
}

std::vector<Component> true_components(const SimulateOptions& options, std::size_t terms) {
  const auto weights =
      options.weights.empty() ? std::vector<double>(options.k, 1) : options.weights;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Random random(options.seed, kTruthStream);
  std::vector<Component> components(options.k);
  for (std::size_t j = 0; j < options.k; ++j) {
    components[j].weight = weights[j] / total;
    components[j].sigma = options.sigmas[j % options.sigmas.size()];
    components[j].coefficients = point_on_sphere(terms, options.norm, random);
  }
  if (options.symmetric) {
    const auto& beta = components[0].coefficients;
    std::transform(beta.begin(), beta.end(), components[1].coefficients.begin(), std::negate());
  }
  std::stable_sort(components.begin(), components.end(),
                   [](const Component& a, const Component& b) { return a.weight > b.weight; });
  return components;
}

Model true_model(const SimulateOptions& options) {
  Model model;
  model.specification.formula = options.intercept ? "y ~ ." : "y ~ 0 + .";
  model.specification.group = options.group_size > 1 ? "group" : "";
  model.response = "y";
  if (options.intercept) {
    model.terms.emplace_back(kInterceptTerm);
  }
  for (std::size_t column = 1; column <= options.d; ++column) {
    model.terms.push_back(fmt::format("x{}", column));
    model.schema.dot_columns.push_back(model.terms.back());
  }
  model.components = true_components(options, model.terms.size());
  model.constraints.symmetric = options.symmetric;
  model.covariance = Covariance::kNone;
  model.criteria.k = options.k;
  model.rows = options.n;
  model.observations = static_cast<double>(pieces_of(options.n, options.group_size));
  model.sites = 1;
  model.converged = true;
  model.termination = "simulated: these are the true parameters";
  return model;
}

double standard_noise(const SimulateOptions& options, Random& random) {
  const double z = random.normal();
  if (options.noise == NoiseLaw::kHeavyTailed) {
    // t₃ = z / √(χ²₃ / 3) has variance 3, and χ²₃ is a squared normal plus χ²₂ = −2 log U.
    const double other = random.normal();
    return z / std::sqrt(other * other - 2 * std::log(random.uniform()));
  }
  const bool outlier =
      options.noise == NoiseLaw::kOutliers && random.uniform() < options.outlier_share;
  return outlier ? kOutlierWidth * z : z;
}

// How well the truth explains some of the rows.
struct TruthScore {
  double log_likelihood = 0;
  double entropy = 0;
  std::vector<double> effective_rows;
};

class RowDrawer {
 public:
  RowDrawer(const SimulateOptions& options, Simulation& data) : options_(options), data_(data) {
    Random random(options.seed, kShiftStream);
    for (const auto& component : data.truth.components) {
      weights_.push_back(component.weight);
      shifts_.push_back(point_on_sphere(options.d, options.class_shift, random));
    }
  }

  TruthScore draw_groups(std::size_t first, std::size_t last) const {
    TruthScore score{.effective_rows = std::vector<double>(options_.k)};
    std::vector<double> terms(data_.truth.terms.size(), 1);
    std::vector<double> means(options_.k);
    std::vector<double> posterior(options_.k);
    for (std::size_t group = first; group < last; ++group) {
      Random random(options_.seed, kFirstGroupStream + group);
      const std::size_t label = class_at(random.uniform(), weights_);
      const std::size_t begin = group * options_.group_size;
      const std::size_t end = std::min(options_.n, begin + options_.group_size);
      std::transform(weights_.begin(), weights_.end(), posterior.begin(),
                     [](double weight) { return std::log(weight); });
      for (std::size_t row = begin; row < end; ++row) {
        draw_row(row, label, random, terms, means);
        for (std::size_t j = 0; j < options_.k; ++j) {
          posterior[j] += normal_family().log_density(data_.y[row],
                                                      {means[j], data_.truth.components[j].sigma});
        }
      }
      score.log_likelihood += logs_to_probabilities(posterior);
      for (std::size_t j = 0; j < options_.k; ++j) {
        score.entropy -= posterior[j] > 0 ? posterior[j] * std::log(posterior[j]) : 0;
        score.effective_rows[j] += posterior[j] * static_cast<double>(end - begin);
      }
    }
    return score;
  }

 private:
  void draw_row(std::size_t row, std::size_t label, Random& random, std::vector<double>& terms,
                std::vector<double>& means) const {
    const std::size_t first_predictor = terms.size() - options_.d;
    for (std::size_t column = 0; column < options_.d; ++column) {
      const double z = random.normal() + shifts_[label][column];
      const double value = options_.x == PredictorLaw::kLogNormal ? std::exp(z) : z;
      terms[first_predictor + column] = data_.x[column * options_.n + row] = value;
    }
    const auto& components = data_.truth.components;
    for (std::size_t j = 0; j < options_.k; ++j) {
      means[j] =
          std::inner_product(terms.begin(), terms.end(), components[j].coefficients.begin(), 0.0);
    }
    data_.y[row] = means[label] + components[label].sigma * standard_noise(options_, random);
    data_.classes[row] = static_cast<std::int32_t>(label);
  }

  const SimulateOptions& options_;
  Simulation& data_;
  std::vector<double> weights_;
  std::vector<std::vector<double>> shifts_;
};

void record_scores(const std::vector<TruthScore>& scores, Model& truth) {
  Criteria& criteria = truth.criteria;
  for (const auto& score : scores) {
    criteria.log_likelihood += score.log_likelihood;
    criteria.entropy += score.entropy;
    for (std::size_t j = 0; j < criteria.k; ++j) {
      truth.components[j].effective_rows += score.effective_rows[j];
    }
  }
  criteria.aic = criteria.bic = -2 * criteria.log_likelihood;
  criteria.icl = criteria.bic + 2 * criteria.entropy;
}

Table table_of_groups(const Simulation& data, std::string name, std::size_t first,
                      std::size_t last) {
  const std::size_t n = data.y.size();
  const std::size_t begin = first * data.group_size;
  Table table{std::move(name), std::min(n, last * data.group_size) - begin, {}};
  table.columns.push_back({data.truth.response, Numbers{&data.y[begin]}});
  const auto& predictors = data.truth.schema.dot_columns;
  for (std::size_t column = 0; column < predictors.size(); ++column) {
    table.columns.push_back({predictors[column], Numbers{&data.x[column * n + begin]}});
  }
  if (data.group_size > 1) {
    Labels labels;
    for (std::size_t group = first; group < last; ++group) {
      labels.levels.push_back(fmt::format("g{}", group + 1));
    }
    for (std::size_t row = 0; row < table.rows; ++row) {
      labels.codes.push_back(static_cast<std::int32_t>(row / data.group_size));
    }
    table.columns.push_back({data.truth.specification.group, std::move(labels)});
  }
  return table;
}

}  // namespace

Table Simulation::table() const& {
  return table_of_groups(*this, "simulated data", 0, pieces_of(y.size(), group_size));
}

std::vector<Source> Simulation::sites(std::size_t count) const& {
  const std::size_t groups = pieces_of(y.size(), group_size);
  if (count < 1 || count > groups) {
    throw InputError(fmt::format("sites is {}, but it must be from 1 to {}, the number of {}",
                                 count, groups, group_size > 1 ? "groups" : "rows"));
  }
  std::vector<Source> tables;
  tables.reserve(count);
  for (std::size_t site = 0; site < count; ++site) {
    tables.emplace_back(table_of_groups(*this, fmt::format("site {}", site + 1),
                                        groups * site / count, groups * (site + 1) / count));
  }
  return tables;
}

Simulation simulate(const SimulateOptions& options) {
  options.validate();
  Simulation data{.truth = true_model(options),
                  .x = std::vector<double>(options.n * options.d),
                  .y = std::vector<double>(options.n),
                  .classes = std::vector<std::int32_t>(options.n),
                  .group_size = options.group_size};
  const RowDrawer drawer(options, data);
  const std::size_t groups = pieces_of(options.n, options.group_size);
  const std::size_t block = pieces_of(kSimulatedBlockRows, options.group_size);
  std::vector<TruthScore> scores(pieces_of(groups, block));
  parallel_for(scores.size(), 0, [&](std::size_t index, std::size_t /*worker*/) {
    scores[index] = drawer.draw_groups(index * block, std::min(groups, (index + 1) * block));
  });
  record_scores(scores, data.truth);
  return data;
}

}  // namespace wmlr
