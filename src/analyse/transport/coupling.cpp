#include "analyse/transport/coupling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "analyse/transport/root.hpp"
#include "wmlr/error.hpp"

namespace wmlr::transport {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kRootTwoPi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;

// Past this many standard deviations, z² overflows.
constexpr double kFarthestScore = 1e100;

// Without its empty components, and with weights that sum to 1.
NormalMixture checked_law(const NormalMixture& law, std::string_view name) {
  const std::size_t k = law.weights.size();
  if (k == 0 || law.means.size() != k || law.sigmas.size() != k) {
    throw InputError(
        fmt::format("{} has {} weights, {} means and {} sigmas, but needs one of each "
                    "for one or more components",
                    name, k, law.means.size(), law.sigmas.size()));
  }
  for (const auto* values : {&law.weights, &law.means, &law.sigmas}) require_finite(*values, name);
  const double total = std::accumulate(law.weights.begin(), law.weights.end(), 0.0);
  if (std::ranges::min(law.weights) < 0 || !std::isnormal(total) ||
      std::ranges::min(law.sigmas) <= 0) {
    throw InputError(fmt::format(
        "{} needs positive sigmas, and weights that are not negative and not all 0", name));
  }
  NormalMixture kept;
  for (std::size_t j = 0; j < k; ++j) {
    if (law.weights[j] / total == 0) continue;
    kept.weights.push_back(law.weights[j] / total);
    kept.means.push_back(law.means[j]);
    kept.sigmas.push_back(law.sigmas[j]);
  }
  return kept;
}

// log P(Z > z) for z ≥ 0. Where erfc nears underflow, the series of Mills's ratio takes over.
double log_tail(double z) {
  if (z < 35) return std::log(std::erfc(z / std::numbers::sqrt2) / 2);
  const double u = 1 / (z * z);
  return -z * z / 2 - std::log(z * kRootTwoPi) +
         std::log1p(-u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u))));
}

double log_add(double a, double b) {
  const auto [low, high] = std::minmax(a, b);
  return low == -kInfinity ? high : high + std::log1p(std::exp(low - high));
}

// F(y) = below + e^log_gain − e^log_loss. A double cannot hold F itself: it rounds to 0 or 1 in the
// tails, and to a sum of weights between components. The three parts keep their digits.
struct SplitCdf {
  double below = 0;              // The weight of the components whose mean is at most y.
  double above = 0;              // That of the others.
  double log_gain = -kInfinity;  // The others' mass below y.
  double log_loss = -kInfinity;  // The mass above y of those below.
};

SplitCdf split_cdf(const NormalMixture& law, double y) {
  SplitCdf cdf;
  for (std::size_t j = 0; j < law.means.size(); ++j) {
    const double z = (y - law.means[j]) / law.sigmas[j];
    if (!(std::abs(z) < kFarthestScore)) {
      throw InputError(
          fmt::format("transport needs values within {} sigmas of every mean", kFarthestScore));
    }
    (z >= 0 ? cdf.below : cdf.above) += law.weights[j];
    double& tail = z >= 0 ? cdf.log_loss : cdf.log_gain;
    tail = log_add(tail, std::log(law.weights[j]) + log_tail(std::abs(z)));
  }
  return cdf;
}

// Has the sign of a − b: the log ratio of that difference's positive and negative parts.
double compare(const SplitCdf& a, const SplitCdf& b) {
  const bool lower_half = a.below + b.below < 1;
  double weights = lower_half ? a.below - b.below : b.above - a.above;
  // Sums of the same weights in another order differ by rounding, which would swamp the tails.
  if (std::abs(weights) < 2e-15 * (lower_half ? a.below : a.above)) weights = 0;
  return log_add(log_add(a.log_gain, b.log_loss), std::log(std::max(0.0, weights))) -
         log_add(log_add(a.log_loss, b.log_gain), std::log(std::max(0.0, -weights)));
}

// F_from(y) is Φ of some z between the components' scores, and that z's quantile under `to` lies
// between the components' quantiles. With one component each, the bracket is the answer.
double monotone_map(const NormalMixture& from, const NormalMixture& to, double y) {
  const SplitCdf target = split_cdf(from, y);
  double lower = kInfinity;
  double upper = -kInfinity;
  for (std::size_t i = 0; i < from.means.size(); ++i) {
    const double z = (y - from.means[i]) / from.sigmas[i];
    for (std::size_t j = 0; j < to.means.size(); ++j) {
      lower = std::min(lower, to.means[j] + to.sigmas[j] * z);
      upper = std::max(upper, to.means[j] + to.sigmas[j] * z);
    }
  }
  return rising_root([&](double t) { return compare(split_cdf(to, t), target); }, lower, upper,
                     std::ranges::min(to.sigmas));
}

double density(const NormalMixture& law, double y) {
  double sum = 0;
  for (std::size_t j = 0; j < law.means.size(); ++j) {
    const double z = (y - law.means[j]) / law.sigmas[j];
    sum += law.weights[j] * std::exp(-z * z / 2) / law.sigmas[j];
  }
  return sum / kRootTwoPi;
}

// Points a standard deviation apart across each component, out to a tail mass of 1e-19.
std::vector<double> landmarks(const NormalMixture& law) {
  std::vector<double> points;
  for (std::size_t j = 0; j < law.means.size(); ++j) {
    for (int z = -9; z <= 9; ++z) points.push_back(law.means[j] + law.sigmas[j] * z);
  }
  return points;
}

}  // namespace

void require_finite(const std::vector<double>& values, std::string_view name) {
  for (const double value : values) {
    if (!std::isfinite(value)) {
      throw InputError(fmt::format("{} holds {}, but must be finite", name, value));
    }
  }
}

std::vector<Node> legendre_nodes(double first, double last) {
  using Rule = boost::math::quadrature::gauss<double, 10>;
  const double half = (last - first) / 2;
  std::vector<Node> nodes;
  for (std::size_t i = 0; i < Rule::abscissa().size(); ++i) {
    for (const double side : {-1, 1}) {
      nodes.push_back({first + half * (1 + side * Rule::abscissa()[i]), half * Rule::weights()[i]});
    }
  }
  return nodes;
}

Coupling::Coupling(const NormalMixture& from, const NormalMixture& to)
    : from_(checked_law(from, "from")),
      to_(checked_law(to, "to")),
      origin_(std::inner_product(from_.weights.begin(), from_.weights.end(), from_.means.begin(),
                                 0.0)) {
  for (double& mean : from_.means) mean -= origin_;
  for (double& mean : to_.means) mean -= origin_;
}

double Coupling::map(double y) const { return monotone_map(from_, to_, y); }

// Bisects until the 4-point Lobatto rule agrees with its 7-point Kronrod extension. T can be nearly
// a step, which a rule without the end points, such as each of Boost's, may miss.
double Coupling::displacement_integral(double first, double last) const {
  const auto shift = [&](double y) { return y - map(y); };
  struct End {
    double y = 0;
    double shift = 0;
  };
  const End start{first, shift(first)};
  const End stop{last, shift(last)};
  const double size = std::abs(first) + std::abs(last) + std::abs(start.shift) +
                      std::abs(stop.shift) + std::ranges::max(to_.sigmas);
  // Where T is steep, rounding blurs it. The floor keeps a short interval from chasing that noise.
  const double length =
      std::max({std::abs(last - first), std::ranges::min(from_.sigmas), 1e-4 * size});
  const double tolerance = 1e-11 * size * length;
  double sum = 0;
  for (std::vector<std::pair<End, End>> pieces{{start, stop}}; !pieces.empty();) {
    const auto [a, b] = pieces.back();
    pieces.pop_back();
    const End middle{(a.y + b.y) / 2, shift((a.y + b.y) / 2)};
    const double half = (b.y - a.y) / 2;
    const auto both = [&](double x) {
      return shift(middle.y - half * x) + shift(middle.y + half * x);
    };
    const double ends = a.shift + b.shift;
    const double inner = both(std::sqrt(0.2));
    const double fine =
        half * (77 * ends + 432 * both(std::sqrt(2.0 / 3)) + 625 * inner + 672 * middle.shift) /
        1470;
    if (std::abs(fine - half * (ends + 5 * inner) / 6) > tolerance && middle.y != a.y &&
        middle.y != b.y) {
      pieces.insert(pieces.end(), {{a, middle}, {middle, b}});
    } else {
      sum += fine;
    }
  }
  return sum;
}

// Outward from 0, so that a far point costs the near ones no digits.
std::vector<double> Coupling::potential(const std::vector<double>& y) const {
  std::map<double, double> values{{0, 0}};
  for (const double point : y) values.emplace(point, 0);
  for (const double point : landmarks(from_)) values.emplace(point, 0);
  const auto walk = [&](auto known, auto end) {
    for (auto next = std::next(known); next != end; known = next++) {
      next->second = known->second + 2 * displacement_integral(known->first, next->first);
    }
  };
  walk(values.find(0), values.end());
  walk(std::make_reverse_iterator(std::next(values.find(0))), values.rend());

  std::vector<double> result(y.size());
  std::ranges::transform(y, result.begin(), [&](double point) { return values.at(point); });
  return result;
}

// The landmarks of both laws: T is steep where `to` has a gap, and the points that it maps onto the
// landmarks of `to` crowd there. A point is dropped if its neighbours are close for both laws.
std::vector<double> Coupling::piece_ends() const {
  std::map<double, double> images;
  for (const double point : landmarks(from_)) images.emplace(point, map(point));
  for (const double point : landmarks(to_)) images.emplace(monotone_map(to_, from_, point), point);
  const double from_step = 1.01 * std::ranges::min(from_.sigmas);
  const double to_step = 1.01 * std::ranges::min(to_.sigmas);
  std::vector<double> ends{images.begin()->first};
  for (auto at = std::next(images.begin()); at != images.end(); ++at) {
    const auto next = std::next(at);
    if (next == images.end() || next->first - ends.back() > from_step ||
        next->second - images[ends.back()] > to_step) {
      ends.push_back(at->first);
    }
  }
  return ends;
}

std::vector<Node> Coupling::quadrature(std::vector<double> breaks) const {
  const std::vector<double> ends = piece_ends();
  std::erase_if(breaks, [&](double y) { return !(y > ends.front() && y < ends.back()); });
  breaks.insert(breaks.end(), ends.begin(), ends.end());
  std::ranges::sort(breaks);
  std::vector<Node> nodes;
  for (std::size_t piece = 1; piece < breaks.size(); ++piece) {
    for (const auto [y, width] : legendre_nodes(breaks[piece - 1], breaks[piece])) {
      const double mass = width * density(from_, y);
      if (mass > 0) nodes.push_back({y, mass});
    }
  }
  return nodes;
}

}  // namespace wmlr::transport

namespace wmlr {

double transport_map(const NormalMixture& from, const NormalMixture& to, double y) {
  transport::require_finite({y}, "y");
  const transport::Coupling coupling(from, to);
  return coupling.origin() + coupling.map(y - coupling.origin());
}

std::vector<double> optimal_potential(const NormalMixture& from, const NormalMixture& to,
                                      const std::vector<double>& y) {
  transport::require_finite(y, "y");
  const transport::Coupling coupling(from, to);
  std::vector<double> centred = y;
  for (double& point : centred) point -= coupling.origin();
  return coupling.potential(centred);
}

double wasserstein_distance(const NormalMixture& from, const NormalMixture& to) {
  const transport::Coupling coupling(from, to);
  double cost = 0;
  for (const auto [y, mass] : coupling.quadrature())
    cost += mass * std::pow(y - coupling.map(y), 2);
  return std::sqrt(cost);
}

}  // namespace wmlr
