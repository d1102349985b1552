#include "engine/passes/sampled_critic.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace wmlr {
namespace {

constexpr std::size_t kOutcomeColumns = static_cast<std::size_t>(Outcome::kTrials) + 1;

}  // namespace

SampledCritic::SampledCritic(const Query& query, const Chunk& chunk, Classifier& classes,
                             Workspace& workspace)
    : query_(query),
      chunk_(chunk),
      classes_(classes),
      own_(query.own_parameters()),
      outcomes_(workspace.zeros(kOutcomeColumns * chunk.capacity())),
      indices_(workspace.sheet(query.k, chunk.capacity())),
      scratch_(workspace.sheet(query.k, chunk.capacity())),
      posterior_(workspace.sheet(query.k, chunk.capacity())),
      coupled_(workspace.sheet(1, chunk.capacity())),
      derivatives_(query, chunk, workspace) {}

ClassRows SampledCritic::drawn_rows(std::size_t l) const {
  ClassRows rows = classes_.rows_of(l);
  rows.index = indices_[l];
  rows.design = {outcomes_, nullptr, kOutcomeColumns, kOutcomeColumns * kTileRows, rows.count};
  rows.dimensions = {.extras = kOutcomeColumns - 1};
  return rows;
}

const double* SampledCritic::own_tilts(std::size_t l) const {
  return query_.parameters.data() + (query_.k + l) * own_;
}

// The log constant is the same in every regression, so it matters only beside a point mass.
void SampledCritic::draw_from(std::size_t j) {
  const Family& family = query_.family();
  const ClassRows data = classes_.rows_of(j);
  const ClassRows drawn = drawn_rows(j);
  const auto cell = [&](Outcome which, std::size_t row) -> double& {
    return outcomes_[drawn.outcome(which, row) - outcomes_];
  };
  for (std::size_t l = 0; l < query_.k; ++l) {
    std::copy_n(classes_.index()[l], data.count, indices_[l]);
  }
  for (std::size_t row = 0; row < data.count; ++row) {
    cell(Outcome::kResponse, row) = *data.outcome(Outcome::kResponse, row);
    cell(Outcome::kTrials, row) = family.has_trials() ? *data.outcome(Outcome::kTrials, row) : 1;
  }
  const std::function record = [&](std::size_t row, double y) {
    const double earlier = std::exchange(cell(Outcome::kResponse, row), y);
    const double trials = cell(Outcome::kTrials, row);
    if (query_.point_mass) {
      cell(Outcome::kLogConstant, row) =
          family.log_constant(family.has_trials() ? std::min(y, trials) : y, trials);
    }
    for (std::size_t l = 0; l < query_.regressions() && family.traits.has_sigma; ++l) {
      indices_[l][row] += (family.working_response(y, 1) - family.working_response(earlier, 1)) /
                          law_at(family, classes_.rows_of(l), row).sigma;
    }
  };
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    if (chunk_.unit_weights()[unit] > 0) {
      Random random(chunk_.key_of(unit), j);
      classes_.draw(j, unit, random, record);
    }
  }
}

// π_j H_j t_j
void SampledCritic::add_curvature(std::size_t j, double* pull, double* own_pull) const {
  const Sheet curvature = derivatives_.curvature(j);
  const double* weights = chunk_.weights_in_group();
  const double* mean_tilt = classes_.mean_tilt()[j];
  const double* tilts = own_tilts(j);
  std::copy_n(mean_tilt, chunk_.rows().count, coupled_[0]);
  classes_.kernel().couple(drawn_rows(j), Curvature::kObserved, coupled_);
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    const auto [begin, end] = chunk_.rows_of(unit);
    const double prior = chunk_.unit_weights()[unit] * classes_.prior()[j][unit];
    for (std::size_t row = begin; row < end; ++row) {
      const double mass = prior * (chunk_.grouped() ? weights[row] : 1);
      pull[row] += mass * (curvature[0][row] * mean_tilt[row] - coupled_[0][row]);
      for (std::size_t a = 0; a < own_; ++a) {
        const double cross = mass * curvature[triangle(a + 1)][row];
        pull[row] += cross * tilts[a];
        own_pull[a] += cross * mean_tilt[row];
        for (std::size_t b = 0; b < own_; ++b) {
          own_pull[a] +=
              mass * curvature[triangle(std::max(a, b) + 1) + std::min(a, b) + 1][row] * tilts[b];
        }
      }
    }
  }
}

// π_j w_l (T_l − φ) u_l for each l. As E[T_j | j] is j's class tilt, so is E[φ | j] but for φ −
// T_j.
void SampledCritic::subtract_overlap(std::size_t j, double* values, Sheet pulls,
                                     double* own_pulls) const {
  std::vector<double> tilted(query_.k);
  std::fill_n(values, chunk_.covariates().count, 0.0);
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    const auto [begin, end] = chunk_.rows_of(unit);
    const auto weight = [this](std::size_t row) {
      return chunk_.grouped() ? chunk_.weights_in_group()[row] : 1;
    };
    double phi = 0;
    for (std::size_t l = 0; l < query_.k; ++l) {
      const Sheet gradients = derivatives_.gradients(l);
      tilted[l] = classes_.class_tilt()[l][unit];
      for (std::size_t row = begin; row < end; ++row) {
        tilted[l] += weight(row) * gradients[0][row] * classes_.mean_tilt()[l][row];
        for (std::size_t a = 0; a < own_; ++a) {
          tilted[l] += weight(row) * gradients[a + 1][row] * own_tilts(l)[a];
        }
      }
      phi += posterior_[l][unit] * tilted[l];
    }
    values[unit] = classes_.class_tilt()[j][unit] + phi - tilted[j];
    const double prior = chunk_.unit_weights()[unit] * classes_.prior()[j][unit];
    for (std::size_t l = 0; l < query_.regressions(); ++l) {
      const Sheet gradients = derivatives_.gradients(l);
      const double factor = prior * posterior_[l][unit] * (tilted[l] - phi);
      for (std::size_t row = begin; row < end; ++row) {
        pulls[l][row] -= factor * weight(row) * gradients[0][row];
        for (std::size_t a = 0; a < own_; ++a) {
          own_pulls[l * own_ + a] -= factor * weight(row) * gradients[a + 1][row];
        }
      }
    }
  }
}

void SampledCritic::probe(Sheet values, Sheet pulls, double* own_pulls) {
  std::fill_n(pulls.cells, pulls.lines * pulls.stride, 0.0);
  for (std::size_t j = 0; j < query_.k; ++j) {
    draw_from(j);
    classes_.weigh_classes([this](std::size_t l) { return drawn_rows(l); }, scratch_, posterior_);
    for (std::size_t l = 0; l < query_.regressions(); ++l) {
      classes_.kernel().differentiate(drawn_rows(l), derivatives_.gradients(l),
                                      derivatives_.curvature(l));
    }
    if (j < query_.regressions()) {
      add_curvature(j, pulls[j], own_pulls + j * own_);
    }
    subtract_overlap(j, values[j], pulls, own_pulls);
  }
}

}  // namespace wmlr
