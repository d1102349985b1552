#include "engine/passes/group_critic.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace wmlr {
namespace {

// One group's rows, drawn from class j with the given noise.
struct GroupDraw {
  const CriticLines& critic;
  const Chunk& chunk;
  std::size_t j;
  std::vector<double> ratios;  // σ_j/σ_l
  std::vector<double> noise;
  std::vector<double> posterior;
  std::vector<double> tilts;

  double z(std::size_t l, std::size_t row, double epsilon) const {
    return critic.z[l][row] + ratios[l] * (epsilon - critic.z[j][row]);
  }

  // Fills the posterior and each T_l, and returns φ.
  double judge(std::size_t group) {
    const auto [begin, end] = chunk.rows_of(group);
    for (std::size_t l = 0; l < ratios.size(); ++l) {
      posterior[l] = critic.log_prior[l][group];
      tilts[l] = critic.class_tilt[l][group];
      for (std::size_t row = begin; row < end; ++row) {
        const double at = z(l, row, noise[row - begin]);
        posterior[l] -= chunk.weights_in_group()[row] * (critic.log_sigma[l] + at * at / 2);
        tilts[l] += chunk.weights_in_group()[row] *
                    (critic.mean_tilt[l][row] * at + critic.scale_tilt[l] * (at * at - 1));
      }
    }
    const double top = *std::max_element(posterior.begin(), posterior.end());
    double sum = 0;
    for (double& gradient : posterior) {
      sum += gradient = std::exp(std::max(gradient - top, -200.0));
    }
    double phi = 0;
    for (std::size_t l = 0; l < ratios.size(); ++l) {
      posterior[l] /= sum;
      phi += posterior[l] * tilts[l];
    }
    return phi;
  }

  // σ_j ∂φ/∂y at one row.
  double slope(std::size_t row, double epsilon, double phi) const {
    double sum = 0;
    for (std::size_t l = 0; l < ratios.size(); ++l) {
      sum += posterior[l] * ratios[l] *
             (critic.mean_tilt[l][row] +
              z(l, row, epsilon) * (2 * critic.scale_tilt[l] - tilts[l] + phi));
    }
    return sum * chunk.weights_in_group()[row];
  }
};

}  // namespace

void probe_group_critic(const CriticLines& critic, std::size_t j, const Chunk& chunk,
                        const double* mass, CriticResponse& response) {
  const std::vector<double> per_class(critic.z.lines);
  GroupDraw draw{critic, chunk, j, per_class, {}, per_class, per_class};
  for (std::size_t l = 0; l < per_class.size(); ++l) {
    draw.ratios[l] = critic.sigma[j] / critic.sigma[l];
  }
  std::fill_n(response.value, chunk.covariates().count, 0.0);
  std::fill_n(response.pull, chunk.rows().count, 0.0);
  for (std::size_t group = 0; group < chunk.units(); ++group) {
    const auto [begin, end] = chunk.rows_of(group);
    Random signs(chunk.key_of(group));
    draw.noise.resize(end - begin);
    std::generate(draw.noise.begin(), draw.noise.end(),
                  [&signs] { return signs.below(2) == 0 ? 1.0 : -1.0; });
    for (int side = 0; side < 2; ++side) {
      const double phi = draw.judge(group);
      response.value[group] += phi / 2;
      for (std::size_t row = begin; row < end; ++row) {
        double& epsilon = draw.noise[row - begin];
        const double pull = mass[group] * draw.slope(row, epsilon, phi) / 2;
        response.pull[row] += pull;
        response.spread += epsilon * pull;
        epsilon = -epsilon;
      }
    }
  }
}

}  // namespace wmlr
