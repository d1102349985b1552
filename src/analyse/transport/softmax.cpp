// The paper's potential, and its distance from the exact one.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analyse/transport/coupling.hpp"
#include "analyse/transport/root.hpp"
#include "wmlr/error.hpp"
#include "wmlr/transport.hpp"

namespace wmlr {
namespace {

void check_potential(const SoftmaxPotential& potential, double y) {
  transport::require_finite(potential.plus, "plus");
  transport::require_finite(potential.minus, "minus");
  transport::require_finite({potential.scale}, "scale");
  transport::require_finite({y}, "y");
  if (potential.plus.empty() || potential.minus.empty()) {
    throw InputError("a softmax potential needs at least one mean on each side");
  }
  if (!(potential.sigma > 0) || !std::isnormal(potential.sigma * potential.sigma)) {
    throw InputError(fmt::format("sigma is {}, but must be positive and finite", potential.sigma));
  }
}

// log(e^(−(y − a)²/2σ²) / e^(−(y − b)²/2σ²)), without the y² that would cancel.
double log_kernel_ratio(double a, double b, double y, double sigma) {
  return (a - b) * ((y - a) + (y - b)) / (2 * sigma * sigma);
}

// One side of the potential, relative to its largest term.
struct SoftmaxSide {
  double nearest = 0;
  double log_sum = 0;
  double pull = 0;  // The softmax average of the means, less the nearest.
};

SoftmaxSide softmax_side(const std::vector<double>& means, double y, double sigma) {
  const double nearest = std::ranges::max(
      means, [&](double a, double b) { return log_kernel_ratio(a, b, y, sigma) < 0; });
  double sum = 0;
  double moment = 0;
  for (const double mean : means) {
    const double term = std::exp(log_kernel_ratio(mean, nearest, y, sigma));
    sum += term;
    moment += term * (mean - nearest);
  }
  return {nearest, std::log(sum), moment / sum};
}

// A side's slope is constant to rounding but for a logistic step between each two neighbouring
// means, of width σ²/gap. These points lie `spacing` widths apart, out to 40 widths.
void add_step_points(std::vector<double> means, double sigma, double spacing,
                     std::vector<double>& points) {
  std::ranges::sort(means);
  const int reach = static_cast<int>(40 / spacing);
  for (std::size_t i = 1; i < means.size(); ++i) {
    const double gap = means[i] - means[i - 1];
    for (int n = -reach; n <= reach && gap > 0; ++n) {
      points.push_back(means[i - 1] + gap / 2 + n * spacing * sigma * sigma / gap);
    }
  }
}

// With equal weights and noise, the boundaries lie midway between neighbouring means.
double classification_error(std::vector<double> means, double sigma) {
  std::ranges::sort(means);
  double sum = 0;
  for (std::size_t i = 1; i < means.size(); ++i) {
    sum += std::erfc((means[i] - means[i - 1]) / (2 * sigma * std::numbers::sqrt2));
  }
  return sum / static_cast<double>(means.size());
}

NormalMixture even_mixture(const std::vector<double>& means, double sigma) {
  return {std::vector<double>(means.size(), 1), means, std::vector<double>(means.size(), sigma)};
}

}  // namespace

double SoftmaxPotential::value(double y) const {
  check_potential(*this, y);
  const SoftmaxSide up = softmax_side(plus, y, sigma);
  const SoftmaxSide down = softmax_side(minus, y, sigma);
  return scale * (log_kernel_ratio(up.nearest, down.nearest, y, sigma) + up.log_sum - down.log_sum);
}

double SoftmaxPotential::slope(double y) const {
  check_potential(*this, y);
  const SoftmaxSide up = softmax_side(plus, y, sigma);
  const SoftmaxSide down = softmax_side(minus, y, sigma);
  return scale * (up.nearest - down.nearest + up.pull - down.pull) / (sigma * sigma);
}

// Each local maximum has y' − y = φ'(y')/2, so the bound on the slope brackets them all. There can
// be several. The step points separate them, and the best one wins.
double SoftmaxPotential::c_transform(double y) const {
  check_potential(*this, y);
  const double widest = std::max(std::ranges::max(plus) - std::ranges::min(minus),
                                 std::ranges::max(minus) - std::ranges::min(plus));
  const double reach = std::abs(scale) * widest / (2 * sigma * sigma);
  std::vector<double> points;
  add_step_points(plus, sigma, 0.125, points);
  add_step_points(minus, sigma, 0.125, points);
  std::erase_if(points, [&](double point) { return !(std::abs(point - y) < reach); });
  points.insert(points.end(), {y - reach, y + reach});
  std::ranges::sort(points);

  const auto gain = [&](double t) { return value(t) - (t - y) * (t - y); };
  const auto descent = [&](double t) { return 2 * (t - y) - slope(t); };
  double best = gain(y);
  for (std::size_t i = 1; i < points.size(); ++i) {
    best = std::max(best, gain(transport::rising_root(descent, points[i - 1], points[i], sigma)));
  }
  return best;
}

// Deep inside class i both maps shift y by to_i − from_i, which fixes the scale at 2σ².
SoftmaxError softmax_error(const std::vector<double>& from, const std::vector<double>& to,
                           double sigma) {
  if (from.size() != to.size()) {
    throw InputError(fmt::format("from has {} means and to has {}, but they must pair up",
                                 from.size(), to.size()));
  }
  const transport::Coupling coupling(even_mixture(from, sigma), even_mixture(to, sigma));
  SoftmaxPotential softmax{from, to, sigma, 2 * sigma * sigma};
  std::vector<double> breaks;
  for (std::vector<double>* means : {&softmax.plus, &softmax.minus}) {
    for (double& mean : *means) mean -= coupling.origin();
    add_step_points(*means, sigma, 5, breaks);
  }
  const std::vector<transport::Node> nodes = coupling.quadrature(breaks);
  std::vector<double> points(nodes.size());
  std::ranges::transform(nodes, points.begin(), &transport::Node::y);

  std::vector<double> gaps = coupling.potential(points);
  double mean_gap = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    gaps[i] -= softmax.value(nodes[i].y);
    mean_gap += nodes[i].mass * gaps[i];
  }
  double map_squares = 0;
  double potential_squares = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto [y, mass] = nodes[i];
    map_squares += mass * std::pow(y - softmax.slope(y) / 2 - coupling.map(y), 2);
    potential_squares += mass * std::pow(gaps[i] - mean_gap, 2);
  }
  return {classification_error(from, sigma), std::sqrt(map_squares), std::sqrt(potential_squares)};
}

}  // namespace wmlr
