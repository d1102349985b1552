#include "passes/classifier.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/linear.hpp"
#include "kernels/mixture.hpp"

namespace wmlr {

Classifier::Classifier(const Query& query, const Chunk& chunk, Workspace& workspace)
    : query_(query),
      kernel_(query.family().kernel()),
      chunk_(chunk),
      values_(workspace.sheet(query.players() * query.k, chunk.capacity())),
      class_values_(workspace.sheet(query.players() * query.k, chunk.capacity())),
      prior_(workspace.sheet(query.k, chunk.capacity())),
      posterior_(workspace.sheet(query.k, chunk.capacity())),
      row_posterior_(chunk.grouped() ? workspace.sheet(query.k, chunk.capacity()) : posterior_),
      log_totals_(workspace.take(chunk.capacity())) {}

ClassRows Classifier::rows_of(std::size_t j) const {
  return {chunk_.rows().count, values_[j], query_.scalars.data() + j * query_.own_parameters(),
          query_.settings.data(), chunk_.rows()};
}

void Classifier::find_indices() {
  const Rows& rows = chunk_.rows();
  if (!query_.mirrored) {
    project(rows, query_.forms.data(), values_);
    return;
  }
  // The second class has z = 2y/σ − z₁, and the opposite tilt.
  project(rows, query_.forms.data(), {values_.cells, 2 * values_.stride, query_.players()});
  const Rows response = rows.only(rows.columns - 1, 1);
  const std::array uncentred = {response.centre[0], 1.0};
  project(response, uncentred.data(), values_.part(1, 1));
  combine(2 * query_.forms[rows.columns], values_[1], -1, values_[0], rows.count, values_[1]);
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
  priors_known_ = covariates.columns == 0;
  project(covariates, query_.class_forms.data(), class_values_);
  softmax(log_prior(), covariates.count, prior_, log_totals_, *chunk_.rows().ahead);
  for (std::size_t j = 0; j < query_.k; ++j) {
    combine(1, log_prior()[j], -1, log_totals_, covariates.count, log_prior()[j]);
  }
}

// A group's log densities add, so that thousands of rows cannot underflow.
void Classifier::score_groups() {
  const double* weights = chunk_.weights_in_group();
  for (std::size_t j = 0; j < query_.k; ++j) {
    double* densities = row_posterior_[j];
    std::fill_n(densities, chunk_.rows().count, 0.0);
    kernel_.add_log_density(rows_of(j), densities, densities);
    std::copy_n(log_prior()[j], chunk_.covariates().count, posterior_[j]);
    for (std::size_t group = 0; group < chunk_.units(); ++group) {
      const auto [begin, end] = chunk_.rows_of(group);
      posterior_[j][group] +=
          std::inner_product(weights + begin, weights + end, densities + begin, 0.0);
    }
  }
}

double Classifier::classify() {
  find_indices();
  find_priors();
  const std::size_t units = chunk_.covariates().count;
  if (chunk_.grouped()) {
    score_groups();
  } else {
    for (std::size_t j = 0; j < query_.k; ++j) {
      kernel_.add_log_density(rows_of(j), log_prior()[j], posterior_[j]);
    }
  }
  softmax(posterior_, units, posterior_, log_totals_, *chunk_.rows().ahead);
  for (std::size_t j = 0; j < query_.k && chunk_.grouped(); ++j) {
    chunk_.spread(posterior_[j], row_posterior_[j]);
  }
  return dot(log_totals_, chunk_.unit_weights(), units);
}

}  // namespace wmlr
