#include "analyse/predict/scored_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyse/predict/mixture.hpp"
#include "analyse/predict/other_responses.hpp"
#include "model/families/serial.hpp"
#include "model/file/check.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Far from the streams of a fit or a simulation with the same seed.
constexpr std::uint64_t kFirstDrawStream = 1ULL << 63U;

const Model& checked(const Model& model) {
  check_model(model, "the model");
  return model;
}

}  // namespace

ScoredRows::ScoredRows(const Model& model, const Source& source, const ReadOptions& options,
                       const std::vector<std::string>& keep)
    : ScoredRows(model, read_for_scoring(source, checked(model).specification, model.schema,
                                         options, keep)) {}

ScoredRows::ScoredRows(const Model& model, ScoringRows rows)
    : model_(model), rows_(std::move(rows)) {
  family_ = &family_of(model.specification);
  for (std::size_t j = 0; j < model.criteria.k && !model.random_terms.empty(); ++j) {
    effect_factors_.push_back(effect_factor(model.components[j]));
  }
  check_class_covariates();
  if (!rows_.other_responses.empty()) {
    others_ = std::make_shared<OtherResponses>(model, rows_);
  }
}

ClassAtRow ScoredRows::class_at_row(std::size_t row, std::size_t j) const {
  const Terms& terms = rows_.terms;
  const Component& component = model_.components[j];
  ClassAtRow at{law_of(*family_, component,
                       linear_form(component.coefficients, row, 0, dimensions_.predictors),
                       family_->has_trials() ? outcome(row, Outcome::kTrials) : 1)};
  for (const ParameterTerms& formula : terms.formulas) {
    const double link =
        linear_form(coefficients_for(formula.name, component), row,
                    dimensions_.first_parameter_term() + formula.first, formula.columns.size());
    family_->set_by_link(formula.own, link, at.law);
  }
  at.law.eta += offset(row);
  at.law.censored = family_->has_events() && outcome(row, Outcome::kTrials) == 0;
  at.time = time(row);
  if (!effect_factors_.empty()) {
    EffectVector z = EffectVector::Unit(0);
    double* slopes = z.data() + (terms.random_intercept ? 1 : 0);
    for (std::size_t effect = 0; effect < terms.effects.size(); ++effect) {
      slopes[effect] = rows_.design.at(row, dimensions_.first_effect() + effect);
    }
    at.loadings = effect_factors_[j].transpose() * z;
  }
  return at;
}

std::int32_t ScoredRows::other_responses(std::size_t unit) const {
  return others_ ? others_->count(unit) : 0;
}

void ScoredRows::log_priors(std::size_t unit, std::span<double> logs) const {
  class_log_priors(unit, logs);
  if (others_) {
    std::ranges::transform(logs, others_->log_densities(unit), logs.begin(), std::plus());
  }
}

void ScoredRows::class_log_priors(std::size_t unit, std::span<double> logs) const {
  for (std::size_t j = 0; j < logs.size(); ++j) {
    const Component& component = model_.components[j];
    logs[j] = model_.class_terms.empty()
                  ? std::log(component.weight)
                  : linear_form(component.class_coefficients, first_row(unit),
                                dimensions_.predictors, dimensions_.covariates);
  }
}

// A response that belongs to the group is drawn `once`, and repeated in its rows.
void ScoredRows::draw_unit(std::size_t unit, std::size_t label, bool once, Random& random,
                           std::vector<double>& responses) const {
  const Measurement measurement = Measurement::of(model_.specification);
  const std::optional<double> point = model_.components[label].point_mass;
  const EffectVector effects = draw_effects(model_.random_terms.size(), random);
  const std::size_t first = first_row(unit);
  const std::vector<double> noise =
      point || rows_.terms.time.empty()
          ? std::vector<double>()
          : draw_serial_noise(class_at_row(first, label).law, times_of(unit), random);
  const auto draw_at = [&](std::size_t row) {
    const Conditional law = class_at_row(row, label).given(effects);
    return noise.empty() ? measurement.recorded(family().draw(law, random))
                         : law.eta + law.sigma * noise[row - first];
  };
  for (std::size_t row = first; row < first_row(unit + 1); ++row) {
    responses[source_row(row)] = once && row > first ? responses[source_row(row - 1)]
                                 : point             ? *point
                                                     : draw_at(row);
  }
}

Draws ScoredRows::draw(std::uint64_t seed, std::size_t rows_before) const {
  Draws draws{std::vector<double>(source_rows(), NAN),
              std::vector<std::int32_t>(source_rows(), -1)};
  draws.other_responses.resize(rows_.other_responses.size(), draws.response);
  const auto plan = others_ ? make_plan(model_.specification, model_.schema.dot_columns) : nullptr;
  std::vector<double> priors(model_.components.size());
  for (std::size_t unit = 0; unit < units(); ++unit) {
    Random random(seed, kFirstDrawStream + rows_before + source_row(first_row(unit)));
    class_log_priors(unit, priors);
    logs_to_probabilities(priors);
    const std::size_t label = class_at(random.uniform(), priors);
    draw_unit(unit, label, others_ && plan->responses[0].per_group, random, draws.response);
    for (std::size_t other = 0; other < draws.other_responses.size(); ++other) {
      others_->each()[other].draw_unit(unit, label, plan->responses[other + 1].per_group, random,
                                       draws.other_responses[other]);
    }
    for (std::size_t row = first_row(unit); row < first_row(unit + 1); ++row) {
      draws.component[source_row(row)] = static_cast<std::int32_t>(label);
    }
  }
  return draws;
}

std::vector<Design> ScoredRows::with_each_response(const Draws& draws) const {
  std::vector<Design> designs;
  const auto add = [&designs](const ScoredRows& rows, const std::vector<double>& responses) {
    Design& design = designs.emplace_back(rows.with_responses(responses));
    for (std::size_t row = 0; row < design.rows(); ++row) {
      if (std::isnan(rows.response(row))) {
        design.set(row, rows.dimensions_.column(Outcome::kWorking), NAN);
      }
    }
  };
  add(*this, draws.response);
  for (std::size_t other = 0; other < draws.other_responses.size(); ++other) {
    add(others_->each()[other], draws.other_responses[other]);
  }
  return designs;
}

Design ScoredRows::with_responses(const std::vector<double>& responses) const {
  const Design& own = rows_.design;
  Design design(own.rows(), own.columns());
  std::copy_n(own.tile(0), own.tiles() * own.columns() * kTileRows, design.writable_tile(0));
  design.group_starts = own.group_starts;
  for (std::size_t row = 0; row < own.rows(); ++row) {
    const auto set = [&](Outcome which, double value) {
      design.set(row, dimensions_.column(which), value);
    };
    const double y = responses[source_row(row)];
    const double trials = family_->has_trials() ? outcome(row, Outcome::kTrials) : 1;
    set(Outcome::kWorking, family_->working_response(y, trials) - offset(row));
    if (!rows_.terms.extras.empty()) {
      set(Outcome::kResponse, y);
    }
    if (family_->traits.first_outcome >= Outcome::kLogConstant) {
      set(Outcome::kLogConstant, family_->log_constant(y, trials));
    }
  }
  return design;
}

double ScoredRows::offset(std::size_t row) const {
  const Terms& terms = rows_.terms;
  return terms.offset ? rows_.design.at(row, dimensions_.first_extra() + *terms.offset) : 0;
}

double ScoredRows::time(std::size_t row) const {
  return rows_.terms.time.empty() ? 0 : rows_.design.at(row, dimensions_.time_column());
}

std::vector<double> ScoredRows::times_of(std::size_t unit) const {
  std::vector<double> times;
  for (std::size_t row = first_row(unit); row < first_row(unit + 1); ++row) {
    times.push_back(time(row));
  }
  return times;
}

double ScoredRows::linear_form(const std::vector<double>& coefficients, std::size_t row,
                               std::size_t first_column, std::size_t columns) const {
  const std::size_t skipped = coefficients.size() - columns;
  double sum = skipped > 0 ? coefficients[0] : 0;
  for (std::size_t column = 0; column < columns; ++column) {
    sum += coefficients[skipped + column] * rows_.design.at(row, first_column + column);
  }
  return sum;
}

void ScoredRows::check_class_covariates() const {
  for (std::size_t covariate = 0; covariate < dimensions_.covariates; ++covariate) {
    const std::size_t column = dimensions_.predictors + covariate;
    for (std::size_t unit = 0; unit < units(); ++unit) {
      for (std::size_t row = first_row(unit) + 1; row < first_row(unit + 1); ++row) {
        if (rows_.design.at(row, column) != rows_.design.at(row - 1, column)) {
          throw InputError(fmt::format(
              "the class term {} must be constant within a group, but it differs between rows {} "
              "and {} of the data",
              model_.class_terms[covariate + 1], source_row(row - 1) + 1, source_row(row) + 1));
        }
      }
    }
  }
}

}  // namespace wmlr
