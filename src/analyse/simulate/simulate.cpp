#include "wmlr/simulate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "analyse/predict/evidence.hpp"
#include "analyse/predict/mixture.hpp"
#include "analyse/simulate/truth.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "base/require.hpp"

namespace wmlr {
namespace {

// Each group of rows has the stream kFirstGroupStream + its index.
constexpr std::uint64_t kShiftStream = kTruthStream + 1;
constexpr std::uint64_t kFirstGroupStream = kTruthStream + 2;

constexpr std::size_t kSimulatedBlockRows = 4096;
constexpr double kOutlierWidth = 10;
constexpr double kOffsetDeviation = 0.5;

std::size_t pieces_of(std::size_t total, std::size_t size) { return (total + size - 1) / size; }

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
  RowDrawer(const SimulateOptions& options, Simulation& data)
      : options_(options), family_(family_named(options.family)), data_(data) {
    Random random(options.seed, kShiftStream);
    for (const auto& component : data.truth.components) {
      weights_.push_back(component.weight);
      log_weights_.push_back(std::log(component.weight));
      shifts_.push_back(point_on_sphere(options.d, options.class_shift, random));
      effect_factors_.push_back(effect_factor(component));
    }
  }

  TruthScore draw_groups(std::size_t first, std::size_t last) const {
    TruthScore score{.effective_rows = std::vector<double>(weights_.size())};
    std::vector<double> terms(data_.truth.terms.size(), 1);
    std::vector<ClassAtRow> classes(options_.k);
    std::vector<double> posterior(weights_.size());
    Evidence evidence(data_.truth);
    for (std::size_t group = first; group < last; ++group) {
      Random random(options_.seed, kFirstGroupStream + group);
      const std::size_t label = class_at(random.uniform(), weights_);
      const EffectVector effects = draw_effects(options_.random.size(), random);
      const std::size_t begin = group * options_.group_size;
      const std::size_t end = std::min(options_.n, begin + options_.group_size);
      evidence.restart(log_weights_);
      for (std::size_t row = begin; row < end; ++row) {
        draw_predictors(row, label, random, terms);
        find_classes(row, terms, classes);
        data_.y[row] = label < classes.size() ? draw_response(classes[label], effects, random)
                                              : *options_.point_mass;
        data_.classes[row] = static_cast<std::int32_t>(label);
        evidence.add_row(data_.y[row], classes, 1);
      }
      score.log_likelihood += evidence.classify(posterior);
      for (std::size_t j = 0; j < posterior.size(); ++j) {
        score.entropy -= posterior[j] > 0 ? posterior[j] * std::log(posterior[j]) : 0;
        score.effective_rows[j] += posterior[j] * static_cast<double>(end - begin);
      }
    }
    return score;
  }

 private:
  void draw_predictors(std::size_t row, std::size_t label, Random& random,
                       std::vector<double>& terms) const {
    const std::size_t first_predictor = terms.size() - options_.d;
    for (std::size_t column = 0; column < options_.d; ++column) {
      const double z = random.normal() + shifts_[label][column];
      const double value = options_.x == PredictorLaw::kLogNormal ? std::exp(z) : z;
      terms[first_predictor + column] = data_.x[column * options_.n + row] = value;
    }
    if (options_.offset) {
      data_.offset[row] = kOffsetDeviation * random.normal();
    }
  }

  void find_classes(std::size_t row, const std::vector<double>& terms,
                    std::vector<ClassAtRow>& classes) const {
    for (std::size_t j = 0; j < classes.size(); ++j) {
      const Component& component = data_.truth.components[j];
      const double eta =
          std::inner_product(terms.begin(), terms.end(), component.coefficients.begin(),
                             options_.offset ? data_.offset[row] : 0);
      classes[j].law = law_of(family_, component, eta, static_cast<double>(options_.trials));
      if (!options_.random.empty()) {
        EffectVector z = EffectVector::Unit(0);
        std::copy_n(&terms[terms.size() - options_.d], options_.random.size() - 1, z.data() + 1);
        classes[j].loadings = effect_factors_[j].transpose() * z;
      }
    }
  }

  double draw_response(const ClassAtRow& at, const EffectVector& effects, Random& random) const {
    const Conditional law = at.given(effects);
    if (&family_ == &normal_family()) {
      return law.eta + law.sigma * standard_noise(options_, random);
    }
    const double y = family_.draw(law, random);
    if (!family_.fault(y, law.trials).empty()) {
      throw InputError(fmt::format(
          "a count would be above 2^53, with a norm of {}; for counts, take a norm near 1",
          options_.norm));
    }
    return y;
  }

  const SimulateOptions& options_;
  const Family& family_;
  Simulation& data_;
  std::vector<double> weights_;
  std::vector<double> log_weights_;
  std::vector<std::vector<double>> shifts_;
  std::vector<EffectMatrix> effect_factors_;
};

void record_scores(const std::vector<TruthScore>& scores, Model& truth) {
  Criteria& criteria = truth.criteria;
  for (const auto& score : scores) {
    criteria.log_likelihood += score.log_likelihood;
    criteria.entropy += score.entropy;
    for (std::size_t j = 0; j < truth.components.size(); ++j) {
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
  if (!data.offset.empty()) {
    table.columns.push_back({data.truth.specification.offset, Numbers{&data.offset[begin]}});
  }
  if (!data.trials.empty()) {
    table.columns.push_back({data.truth.specification.trials, Numbers{&data.trials[begin]}});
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
  require_value(
      count >= 1 && count <= groups, "sites", count,
      fmt::format("from 1 to {}, the number of {}", groups, group_size > 1 ? "groups" : "rows"));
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
                  .group_size = options.group_size,
                  .offset = std::vector<double>(options.offset ? options.n : 0),
                  .trials = std::vector<double>(options.trials > 1 ? options.n : 0,
                                                static_cast<double>(options.trials))};
  const RowDrawer drawer(options, data);
  const std::size_t groups = pieces_of(options.n, options.group_size);
  const std::size_t block = pieces_of(kSimulatedBlockRows, options.group_size);
  std::vector<TruthScore> scores(pieces_of(groups, block));
  parallel_for(scores.size(), 0, [&](std::size_t index, std::size_t /*worker*/) {
    scores[index] = drawer.draw_groups(index * block, std::min(groups, (index + 1) * block));
  });
  data.truth.observations = static_cast<double>(groups);
  record_scores(scores, data.truth);
  return data;
}

}  // namespace wmlr
