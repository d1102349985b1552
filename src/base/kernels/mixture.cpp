#include "base/kernels/mixture.hpp"

#include <numbers>

#include "base/kernels/targets.hpp"
#include "wmlr/fit.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels/mixture.cpp"
#include <hwy/foreach_target.h>
// Highway's headers must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "base/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {
namespace {

// Odds beyond e^±200 change no sum, and their products would be subnormal numbers, which are slow.
HWY_INLINE Vec odds(Vec log_odds) {
  return hn::Exp(Tag(), hn::Min(hn::Max(log_odds, splat(-200)), splat(200)));
}

// The same to 10 digits in half the time, for the quadrature, whose own error is far larger.
// With log_odds = n log 2 + r, it adds n to the exponent of r's Taylor series.
HWY_INLINE Vec rough_odds(Vec log_odds) {
  const Vec bounded = hn::Min(hn::Max(log_odds, splat(-200)), splat(200));
  const Vec rounder =
      splat(0x1.8p52);  // Adding it leaves the nearest whole number in the low bits.
  const Vec rounded = hn::MulAdd(bounded, splat(std::numbers::log2e), rounder);
  const Vec r = hn::NegMulAdd(rounded - rounder, splat(std::numbers::ln2), bounded);
  Vec series = splat(1.0 / 40320);
  WMLR_UNROLL
  for (const double factorial : {5040, 720, 120, 24, 6, 2, 1, 1}) {
    series = hn::MulAdd(series, r, splat(1 / factorial));
  }
  const hn::RebindToUnsigned<Tag> bits;
  return hn::BitCast(Tag(),
                     hn::BitCast(bits, series) + hn::ShiftLeft<52>(hn::BitCast(bits, rounded)));
}

// Sums over the classes l at one y, each term times u_l, the odds of l against the y's own class.
// With ρ_l = σ_j/σ_l and dz_l = ρ_l dz_j, the derivative of φ = Σ u T / Σ u is
//   σ_j ∂φ/∂y = Σ u ρ (mean + 2 scale z − z (T − φ)) / Σ u.
struct ClassSums {
  Vec odds;
  Vec tilt;   // T
  Vec slope;  // ρ (mean + 2 scale z − z T)
  Vec shift;  // ρ z

  HWY_INLINE void add(Vec u, Vec rho, Vec z, Vec class_tilt, Vec mean_tilt, Vec scale_tilt) {
    const Vec t = hn::MulAdd(z, hn::MulAdd(scale_tilt, z, mean_tilt), class_tilt - scale_tilt);
    const Vec u_rho = u * rho;
    odds += u;
    tilt = hn::MulAdd(u, t, tilt);
    slope = hn::MulAdd(u_rho, hn::MulAdd(z, scale_tilt + scale_tilt - t, mean_tilt), slope);
    shift = hn::MulAdd(u_rho, z, shift);
  }
};

}  // namespace

void softmax(Sheet scores, std::size_t count, Sheet probability, double* log_total,
             Lookahead& ahead) {
  const std::size_t k = scores.lines;
  for (std::size_t i = 0; i < count; i += kLanes) {
    Vec top = load(scores[0] + i);
    for (std::size_t j = 1; j < k; ++j) {
      top = hn::Max(top, load(scores[j] + i));
    }
    Vec sum = splat(0);
    for (std::size_t j = 0; j < k; ++j) {
      fetch<8 * kLanes>(ahead);
      const Vec u = odds(load(scores[j] + i) - top);
      store(u, probability[j] + i);
      sum += u;
    }
    const Vec inverse = splat(1) / sum;
    for (std::size_t j = 0; j < k; ++j) {
      store(load(probability[j] + i) * inverse, probability[j] + i);
    }
    store(top + hn::Log(Tag(), sum), log_total + i);
  }
}

void weigh_excess(Sheet prior, const double* weights, std::size_t count, Sheet values) {
  for (std::size_t i = 0; i < count; i += kLanes) {
    Vec mean = splat(0);
    for (std::size_t j = 0; j < prior.lines; ++j) {
      mean = hn::MulAdd(load(prior[j] + i), load(values[j] + i), mean);
    }
    for (std::size_t j = 0; j < prior.lines; ++j) {
      store(load(weights + i) * load(prior[j] + i) * (load(values[j] + i) - mean), values[j] + i);
    }
  }
}

void probe_critic(const CriticLines& critic, std::size_t j, const double* mass, std::size_t count,
                  CriticResponse& response, Lookahead& ahead) {
  constexpr std::size_t kNodes = kNoiseNodes.size();
  const std::size_t k = critic.z.lines;
  std::array<double, kMaxComponents> ratios;
  for (std::size_t l = 0; l < k; ++l) {
    ratios[l] = critic.sigma[j] / critic.sigma[l];
  }
  Vec spreads = splat(0);
  for (std::size_t i = 0; i < count; i += kLanes) {
    std::array<ClassSums, kNodes> sums;
    WMLR_UNROLL
    for (std::size_t node = 0; node < kNodes; ++node) {
      sums[node] = {splat(0), splat(0), splat(0), splat(0)};
      sums[node].add(splat(1), splat(1), splat(kNoiseNodes[node]), load(critic.class_tilt[j] + i),
                     load(critic.mean_tilt[j] + i), splat(critic.scale_tilt[j]));
    }
    for (std::size_t l = 0; l < k; ++l) {
      if (l == j) {
        continue;
      }
      const Vec rho = splat(ratios[l]);
      const Vec gap = hn::NegMulAdd(rho, load(critic.z[j] + i), load(critic.z[l] + i));
      const Vec prior_odds = load(critic.log_prior[l] + i) - load(critic.log_prior[j] + i) +
                             splat(critic.log_sigma[j] - critic.log_sigma[l]);
      WMLR_UNROLL
      for (std::size_t node = 0; node < kNodes; ++node) {
        const double noise = kNoiseNodes[node];
        fetch<8 * kLanes>(ahead);
        const Vec z = hn::MulAdd(rho, splat(noise), gap);
        const Vec u =
            rough_odds(hn::MulAdd(splat(-0.5) * z, z, prior_odds + splat(noise * noise / 2)));
        sums[node].add(u, rho, z, load(critic.class_tilt[l] + i), load(critic.mean_tilt[l] + i),
                       splat(critic.scale_tilt[l]));
      }
    }
    Vec value = splat(0);
    Vec pull = splat(0);
    Vec spread = splat(0);
    WMLR_UNROLL
    for (std::size_t node = 0; node < kNodes; ++node) {
      const Vec inverse = splat(1) / sums[node].odds;
      const Vec phi = sums[node].tilt * inverse;
      const Vec slope = hn::MulAdd(phi, sums[node].shift, sums[node].slope) * inverse;
      value = hn::MulAdd(splat(kNoiseWeights[node]), phi, value);
      pull = hn::MulAdd(splat(kNoiseWeights[node]), slope, pull);
      spread = hn::MulAdd(splat(kNoiseWeights[node] * kNoiseNodes[node]), slope, spread);
    }
    store(value, response.value + i);
    store(load(mass + i) * pull, response.pull + i);
    spreads = hn::MulAdd(load(mass + i), spread, spreads);
  }
  response.spread += total(spreads);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(softmax);
HWY_EXPORT(weigh_excess);
HWY_EXPORT(probe_critic);

void softmax(Sheet scores, std::size_t count, Sheet probability, double* log_total,
             Lookahead& ahead) {
  HWY_DYNAMIC_DISPATCH(softmax)(scores, count, probability, log_total, ahead);
}

void weigh_excess(Sheet prior, const double* weights, std::size_t count, Sheet values) {
  HWY_DYNAMIC_DISPATCH(weigh_excess)(prior, weights, count, values);
}

void probe_critic(const CriticLines& critic, std::size_t j, const double* mass, std::size_t count,
                  CriticResponse& response, Lookahead& ahead) {
  HWY_DYNAMIC_DISPATCH(probe_critic)(critic, j, mass, count, response, ahead);
}

}  // namespace wmlr
#endif
