#include "engine/passes/classifier.hpp"

#include <algorithm>
#include <numeric>

#include "base/kernels/linear.hpp"
#include "base/kernels/mixture.hpp"
#include "model/families/serial.hpp"

namespace wmlr {

Classifier::Classifier(const Query& query, const Chunk& chunk, Workspace& workspace)
    : query_(query),
      law_(query.family(), query.measurement),
      chunk_(chunk),
      values_(workspace.sheet(query.players() * query.k, chunk.capacity())),
      class_values_(workspace.sheet(query.players() * query.k, chunk.capacity())),
      prior_(workspace.sheet(query.k, chunk.capacity())),
      posterior_(workspace.sheet(query.k, chunk.capacity())),
      row_posterior_(chunk.grouped() ? workspace.sheet(query.k, chunk.capacity()) : posterior_),
      log_totals_(workspace.take(chunk.capacity())),
      effects_(workspace.sheet(query.effects, chunk.capacity())),
      parameter_terms_(workspace.sheet(query.slopes.size(), chunk.capacity())),
      kernel_(&query.family().kernel()) {
  if (!query.measurement.exact()) {
    const FamilyKernel* own = query.family().interval_kernel();
    kernel_ = own != nullptr ? own : &intervals_.emplace(law_, chunk.capacity(), workspace);
  }
  if (!query.slopes.empty()) {
    kernel_ = &formulas_.emplace(*kernel_, query.family(), query.slopes, parameter_terms_, query.k,
                                 chunk.capacity(), workspace);
  }
  const bool has_sigma = query.family().traits.has_sigma;
  if (query.needs_quadrature()) {
    const IntegratedKernel::Layout layout{query.parameters_before_effects(), has_sigma,
                                          query.effects, query.quadrature};
    kernel_ = &integrated_.emplace(*kernel_, layout, chunk.capacity(), workspace);
  } else if (query.effects > 0 && &query.family() == &normal_family()) {
    kernel_ = &mixed_normal_kernel(query.effects);
  }
  if (query.effect_unit > 0) {
    const ScaledEffectsKernel::Layout layout{query.own_parameters() - 1, has_sigma, query.effects,
                                             query.effect_unit};
    kernel_ = &scaled_effects_.emplace(*kernel_, layout, chunk.capacity(), workspace);
  }
}

ClassRows Classifier::rows_given_group(std::size_t j, double* index, const double* uniforms) const {
  ClassRows rows = rows_of(j);
  rows.effects.uniforms = uniforms;
  kernel_->index_given_group(rows, index);
  rows.index = index;
  return rows;
}

ClassRows Classifier::rows_of(std::size_t j) const {
  ClassRows rows{.count = chunk_.rows().count,
                 .index = values_[j],
                 .parameters = query_.parameters.data() + j * query_.own_parameters(),
                 .design = chunk_.rows(),
                 .dimensions = chunk_.dimensions(),
                 .effects = {effects_, group_starts_, chunk_.weights_in_group(), times_.data()},
                 .measurement = query_.measurement,
                 .scale = query_.family().traits.variant.scale};
  if (formulas_) {
    formulas_->attach_shifts(j, rows);
  }
  return rows;
}

void Classifier::draw(std::size_t j, std::size_t unit, Random& random,
                      const std::function<void(std::size_t, double)>& use) const {
  const ClassRows rows = scaled_effects_ ? scaled_effects_->inner_rows(rows_of(j)) : rows_of(j);
  const Family& family = query_.family();
  EffectVector effects = EffectVector::Zero();
  if (query_.effects > 0) {
    std::generate_n(effects.data(), query_.effects, [&] { return random.normal(); });
    effects = (family.traits.has_sigma ? std::exp(rows.parameters[0]) : 1) *
              lambda_from(rows.parameters + query_.parameters_before_effects(), query_.effects) *
              effects;
  }
  const auto [begin, end] = chunk_.rows_of(unit);
  const std::vector<double> noise =
      times_.empty() ? times_
                     : draw_serial_noise(law_at(family, rows, begin),
                                         std::span(times_).subspan(begin, end - begin), random);
  for (std::size_t row = begin; row < end; ++row) {
    Conditional at = law_at(family, rows, row);
    at.eta += query_.effects > 0 ? row_of(effects_, row).dot(effects) : 0;
    use(row, j == query_.regressions() ? query_.point_mass.value_or(0)
             : noise.empty()           ? query_.measurement.recorded(family.draw(at, random))
                                       : at.eta + at.sigma * noise[row - begin]);
  }
}

void Classifier::find_indices() {
  const Rows& rows = chunk_.rows();
  if (!query_.mirrored) {
    project(rows, query_.indices.data(), values_);
    return;
  }
  // The second class has z = 2y/σ − z₁, and the opposite tilt.
  project(rows, query_.indices.data(), {values_.cells, 2 * values_.stride, query_.players()});
  const Rows response = rows.only(chunk_.dimensions().column(Outcome::kWorking), 1);
  const std::array uncentred = {response.centre[0], 1.0};
  project(response, uncentred.data(), values_.part(1, 1));
  combine(2 * query_.indices[rows.columns], values_[1], -1, values_[0], rows.count, values_[1]);
  if (query_.players() == 2) {
    combine(-1, values_[2], 0, values_[2], rows.count, values_[3]);
  }
}

// Without covariates, one chunk's priors serve the later ones, none of which is longer.
void Classifier::find_priors() {
  if (priors_known_) {
    return;
  }
  const Rows& covariates = chunk_.covariates();
  const Sheet shift = chunk_.block().prior_shift;
  priors_known_ = covariates.columns == 0 && shift.lines == 0;
  project(covariates, query_.log_priors.data(), class_values_);
  for (std::size_t j = 0; j < shift.lines; ++j) {
    add_multiple(1, shift[j] + chunk_.first_row(), covariates.count, log_prior()[j]);
  }
  softmax(log_prior(), covariates.count, prior_, log_totals_, *chunk_.rows().ahead);
  for (std::size_t j = 0; j < query_.k; ++j) {
    combine(1, log_prior()[j], -1, log_totals_, covariates.count, log_prior()[j]);
  }
}

// Without groups, a kernel that couples rows finds nothing to add.
void Classifier::find_effects() {
  if (!query_.couples_rows()) {
    return;
  }
  const Dimensions& dimensions = chunk_.dimensions();
  if (query_.effects > 0) {
    project(chunk_.rows().only(dimensions.first_effect(), dimensions.effects),
            query_.settings.data(), effects_);
  }
  if (integrated_) {
    integrated_->forget();
  }
  if (!chunk_.grouped()) {
    return;
  }
  times_.resize(query_.family().traits.variant.serial ? chunk_.rows().count : 0);
  for (std::size_t row = 0; row < times_.size(); ++row) {
    times_[row] = *chunk_.rows().at(row, dimensions.time_column());
  }
  group_starts_ = {chunk_.rows_of(0).first};
  for (std::size_t group = 0; group < chunk_.units(); ++group) {
    group_starts_.push_back(chunk_.rows_of(group).second);
  }
}

void Classifier::find_shifts() {
  if (!formulas_) {
    return;
  }
  const Dimensions& dimensions = chunk_.dimensions();
  project(chunk_.rows().only(dimensions.first_parameter_term(), dimensions.parameter_terms),
          &query_.settings[query_.effects * (1 + dimensions.effects)], parameter_terms_);
  for (std::size_t j = 0; j < query_.k; ++j) {
    formulas_->find_shifts(j, rows_of(j).parameters, chunk_.rows().count, values_[j]);
  }
}

// A group's log densities add, so that thousands of rows cannot underflow.
void Classifier::add_log_densities(std::size_t j, const ClassRows& rows, double* densities,
                                   double* log_joints) const {
  if (const Sheet evidence = chunk_.block().evidence; evidence.lines > 0) {
    combine(1, log_prior()[j], 1, evidence[j] + chunk_.first_row(), chunk_.covariates().count,
            log_joints);
    return;
  }
  if (!chunk_.grouped()) {
    kernel_->add_log_density(rows, log_prior()[j], log_joints);
    return;
  }
  const double* weights = chunk_.weights_in_group();
  std::fill_n(densities, rows.count, 0.0);
  kernel_->add_log_density(rows, densities, densities);
  std::copy_n(log_prior()[j], chunk_.covariates().count, log_joints);
  for (std::size_t group = 0; group < chunk_.units(); ++group) {
    const auto [begin, end] = chunk_.rows_of(group);
    log_joints[group] += std::inner_product(weights + begin, weights + end, densities + begin, 0.0);
  }
}

// Only a unit that is wholly at the point can be of its class. In a continuous family it must be.
void Classifier::apply_certainties(const ClassRows& rows, Sheet log_joints) const {
  constexpr double kImpossible = -1e300;
  const std::size_t lines = query_.regressions();
  if (query_.point_mass) {
    std::copy_n(log_prior()[lines], chunk_.covariates().count, log_joints[lines]);
  }
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    const auto [begin, end] = chunk_.rows_of(unit);
    bool at_point = query_.point_mass.has_value();
    for (std::size_t row = begin; row < end && at_point; ++row) {
      at_point = *rows.outcome(Outcome::kResponse, row) == query_.point_mass;
    }
    for (std::size_t j = 0; j < query_.k; ++j) {
      const bool mislabelled =
          query_.labelled &&
          *chunk_.rows().at(begin, chunk_.dimensions().first_extra()) != static_cast<double>(j);
      if (j == lines ? !at_point : mislabelled || (at_point && !query_.family().is_discrete())) {
        log_joints[j][unit] = kImpossible;
      }
    }
  }
}

double Classifier::normalise(const ClassRows& rows, Sheet log_joints) {
  if (query_.point_mass || query_.labelled) {
    apply_certainties(rows, log_joints);
  }
  const std::size_t units = chunk_.covariates().count;
  softmax(log_joints, units, log_joints, log_totals_, *chunk_.rows().ahead);
  return dot(log_totals_, chunk_.unit_weights(), units);
}

void Classifier::find_laws() {
  find_indices();
  find_priors();
  find_effects();
  find_shifts();
}

Sheet Classifier::find_log_joints() {
  find_laws();
  for (std::size_t j = 0; j < query_.regressions(); ++j) {
    add_log_densities(j, rows_of(j), row_posterior_[j], posterior_[j]);
  }
  if (query_.labelled) {
    apply_certainties(rows_of(0), posterior_);
  }
  return posterior_;
}

double Classifier::classify() {
  find_laws();
  const double log_likelihood =
      weigh_classes([this](std::size_t j) { return rows_of(j); }, row_posterior_, posterior_);
  for (std::size_t j = 0; j < query_.k && chunk_.grouped(); ++j) {
    chunk_.spread(posterior_[j], row_posterior_[j]);
  }
  return log_likelihood;
}

}  // namespace wmlr
