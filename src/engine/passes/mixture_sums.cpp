#include "engine/passes/mixture_sums.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/kernels/gram.hpp"
#include "base/kernels/linear.hpp"
#include "base/kernels/mixture.hpp"
#include "engine/passes/classifier.hpp"
#include "engine/passes/group_critic.hpp"
#include "engine/passes/pass.hpp"
#include "engine/passes/sampled_critic.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {
namespace {

// A Gram matrix leaves out the rows that belong to its class with less than this probability.
// It sets the length of EM's step and not the point where the step is 0.
constexpr double kNegligiblePosterior = 1e-9;

class MixturePass {
 public:
  MixturePass(const Query& query, const Block& block, Workspace& workspace, double* sums)
      : query_(query),
        k_(query.k),
        layout_(query, block.dimensions),
        sums_(sums),
        chunk_(block,
               query.kind == QueryKind::kStatistics ? Chunk::Length::kLong : Chunk::Length::kShort,
               workspace),
        classes_(query, chunk_, workspace),
        loadings_(workspace.sheet(query.players() * k_, chunk_.capacity())),
        class_loadings_(workspace.sheet((query.players() + 1) * k_, chunk_.capacity())),
        information_(workspace.sheet(k_, chunk_.capacity())),
        spare_(workspace.take(chunk_.capacity())),
        sigmas_(workspace.take(k_)),
        moments_(query.players() * query.lines(), block.dimensions.term_width(), workspace),
        class_moments_(class_loadings_.lines, block.dimensions.class_width(), workspace) {
    if (query.kind == QueryKind::kCritic && !query.is_plain_normal()) {
      sampled_critic_.emplace(query, chunk_, classes_, workspace);
    } else if (query.kind == QueryKind::kCritic) {
      std::transform(query.parameters.data(), query.parameters.data() + k_, sigmas_,
                     [](double log_sigma) { return std::exp(log_sigma); });
    }
    if (query.kind == QueryKind::kStatistics) {
      panel_.emplace(block.dimensions.width(), workspace, block.sparse);
      coupling_.emplace(query, chunk_, Curvature::kOfStep, workspace);
    }
  }

  void run() {
    while (chunk_.advance()) {
      sums_[layout_.log_likelihood] += classes_.classify();
      weigh_data();
      if (query_.kind == QueryKind::kCritic) {
        const Sheet values = class_loadings_.part(2 * k_, k_);
        if (sampled_critic_) {
          sampled_critic_->probe(values, loadings_.part(k_, k_), sums_ + layout_.own_pull);
        } else {
          probe_normal_model(values);
        }
        weigh_excess(classes_.prior(), chunk_.unit_weights(), unit_count(), values);
      }
      moments_.add(chunk_.terms(), query_.mirrored ? folded_loadings() : loadings_);
      class_moments_.add(chunk_.covariates(), class_loadings_);
      if (panel_) {
        add_second_moments(*panel_);
      }
    }
    moments_.add_to(sums_ + layout_.moments);
    class_moments_.add_to(sums_ + layout_.class_moments);
  }

 private:
  std::size_t unit_count() const { return chunk_.covariates().count; }
  double* prior_mass(std::size_t j) const { return class_loadings_[k_ + j]; }

  void weigh_data() {
    for (std::size_t j = 0; j < k_; ++j) {
      double* sums =
          sums_ + layout_.gradient_sums + j * GradientSums::size(query_.own_parameters());
      if (j < query_.regressions()) {
        classes_.kernel().weigh_gradients(classes_.rows_of(j), chunk_.weights(),
                                          classes_.row_posterior()[j], loadings_[j],
                                          information_[j], sums);
      } else {
        sums[GradientSums::kMass] +=
            dot(chunk_.weights(), classes_.row_posterior()[j], chunk_.rows().count);
        std::fill_n(loadings_[j], chunk_.rows().count, 0.0);
      }
      multiply(chunk_.unit_weights(), classes_.posterior()[j], unit_count(), class_loadings_[j]);
      multiply(chunk_.unit_weights(), classes_.prior()[j], unit_count(), prior_mass(j));
    }
  }

  void probe_normal_model(Sheet values) {
    const CriticLines critic{classes_.index(),
                             classes_.log_prior(),
                             classes_.mean_tilt(),
                             classes_.class_tilt(),
                             query_.parameters.data(),
                             &query_.parameters[k_],
                             sigmas_};
    for (std::size_t j = 0; j < query_.lines(); ++j) {
      CriticResponse response{values[j], loadings_[k_ + j]};
      if (chunk_.grouped()) {
        probe_group_critic(critic, j, chunk_, prior_mass(j), response);
      } else {
        probe_critic(critic, j, prior_mass(j), unit_count(), response, *chunk_.rows().ahead);
      }
      sums_[layout_.own_pull + j] += response.spread;
    }
    if (query_.mirrored) {
      // φ is even in y, so the second class has the first's value and spread, and the opposite
      // pull.
      sums_[layout_.own_pull + 1] = sums_[layout_.own_pull];
      std::copy_n(values[0], unit_count(), values[1]);
      combine(-1, loadings_[2], 0, loadings_[2], chunk_.rows().count, loadings_[3]);
    }
  }

  Sheet folded_loadings() {
    for (std::size_t line = 0; line < loadings_.lines; line += 2) {
      combine(1, loadings_[line], -1, loadings_[line + 1], chunk_.rows().count, loadings_[line]);
    }
    return {loadings_.cells, 2 * loadings_.stride, query_.players()};
  }

  void add_second_moments(GramPanel& panel) {
    const Dimensions& dimensions = chunk_.dimensions();
    // A count's curvature can be small at every row.
    const double negligible =
        kNegligiblePosterior * chunk_.least_weight() * (!query_.family().is_discrete() ? 1 : 1e-6);
    for (std::size_t j = 0; j < k_; ++j) {
      if (j < query_.regressions()) {
        double* gram = sums_ + layout_.grams + j * triangle(dimensions.term_width());
        panel.add_rows(chunk_.terms(), information_[j], negligible, gram);
        coupling_->subtract(classes_, j, gram);
      }
      for (std::size_t l = 0; l < j && dimensions.covariates > 0; ++l) {
        multiply(prior_mass(j), classes_.prior()[l], unit_count(), spare_);
        panel.add_rows(
            chunk_.covariates(), spare_, 0,
            sums_ + layout_.prior_grams + pair_index(j, l) * triangle(dimensions.class_width()));
      }
    }
  }

  const Query& query_;
  std::size_t k_;
  MixtureLayout layout_;
  double* sums_;
  Chunk chunk_;
  Classifier classes_;
  Sheet loadings_;        // Of the moments, then of the pull.
  Sheet class_loadings_;  // Of the class moments, the prior moments, then the class pull.
  Sheet information_;
  double* spare_;
  double* sigmas_;
  MomentSums moments_;
  MomentSums class_moments_;
  std::optional<GramPanel> panel_;
  std::optional<Coupling> coupling_;
  std::optional<SampledCritic> sampled_critic_;
};

Disclosure disclosure_of_mixture(const Query& query, const Dimensions& dimensions) {
  if (query.kind != QueryKind::kStatistics) {
    return disclosure_of_classes(query, Moments::kFirst);
  }
  Disclosure disclosure = disclosure_of_classes(query, Moments::kSecond);
  const MixtureLayout layout(query, dimensions);
  add_overlaps(query, {layout.grams, layout.prior_grams - layout.grams}, disclosure);
  return disclosure;
}

}  // namespace

MixtureLayout::MixtureLayout(const Query& query, const Dimensions& dimensions) : size(1) {
  const auto next = [this](std::size_t count) { return std::exchange(size, size + count); };
  const std::size_t critic = query.players() - 1;
  const std::size_t own = query.own_parameters();
  const std::size_t second = query.kind == QueryKind::kStatistics ? 1 : 0;
  gradient_sums = next(query.k * GradientSums::size(own));
  moments = next(query.lines() * dimensions.term_width());
  pull = next(critic * query.lines() * dimensions.term_width());
  own_pull = next(critic * query.k * own);
  class_moments = next(query.k * dimensions.class_width());
  prior_moments = next(query.k * dimensions.class_width());
  class_pull = next(critic * query.k * dimensions.class_width());
  grams = next(second * query.k * triangle(dimensions.term_width()));
  prior_grams = next(dimensions.covariates > 0
                         ? second * pair_count(query.k) * triangle(dimensions.class_width())
                         : 0);
}

const Pass kMixturePass = {mixture_lists,
                           [](const Query& query, const Dimensions& dimensions) {
                             return MixtureLayout(query, dimensions).size;
                           },
                           [](const Query& query, const Block& block, Workspace& workspace,
                              double* sums) { MixturePass(query, block, workspace, sums).run(); },
                           disclosure_of_mixture,
                           [](const Query& query, bool grouped) {
                             return query.kind == QueryKind::kCritic &&
                                    (grouped || !query.is_plain_normal());
                           }};

}  // namespace wmlr
