#include "model/families/effects.hpp"

#include <Eigen/Cholesky>
#include <array>
#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <utility>
#include <vector>

namespace wmlr {
namespace {

// In each effect, by Quadrature and by the number of effects.
constexpr std::array<std::array<int, GroupEffects::kMost>, 2> kQuadraturePoints{
    {{21, 9, 5, 4}, {7, 5, 3, 3}}};

// Hermite's polynomial of this degree, scaled to a mean square of 1 under the normal law.
double unit_hermite(int degree, double x) {
  double before = 0;
  double value = 1;
  for (int n = 1; n <= degree; ++n) {
    before = std::exchange(value, (x * value - std::sqrt(n - 1) * before) / std::sqrt(n));
  }
  return value;
}

// The points are the roots of the polynomial, which lie within ±2√n and over a step apart.
std::vector<QuadratureNode> product_rule(int effects, int points) {
  constexpr double kStep = 0.25;
  const auto polynomial = [points](double x) { return unit_hermite(points, x); };
  std::vector<double> roots;
  for (double x = -2 * std::sqrt(points) - 0.01; std::ssize(roots) < points; x += kStep) {
    if (polynomial(x) * polynomial(x + kStep) < 0) {
      const auto is_close = [](double low, double high) { return high - low < 1e-14; };
      roots.push_back(boost::math::tools::bisect(polynomial, x, x + kStep, is_close).first);
    }
  }
  std::vector<QuadratureNode> nodes{{EffectVector::Zero(), 0}};
  for (int effect = 0; effect < effects; ++effect) {
    for (const QuadratureNode& node : std::exchange(nodes, {})) {
      for (const double x : roots) {
        const double weight = 1 / (points * std::pow(unit_hermite(points - 1, x), 2));
        nodes.push_back({node.x + x * EffectVector::Unit(effect),
                         node.log_weight + std::log(weight) + x * x / 2});
      }
    }
  }
  return nodes;
}

}  // namespace

std::span<const QuadratureNode> quadrature_nodes(std::size_t effects, Quadrature rule) {
  static const std::vector<std::vector<QuadratureNode>> kRules = [] {
    std::vector<std::vector<QuadratureNode>> rules;
    for (const auto& by_effects : kQuadraturePoints) {
      for (int count = 1; const int points : by_effects) {
        rules.push_back(product_rule(count++, points));
      }
    }
    return rules;
  }();
  return kRules.at(static_cast<std::size_t>(rule) * GroupEffects::kMost + effects - 1);
}

bool ModeSearch::accepts(double log_density) {
  const double value = log_density - trial().squaredNorm() / 2;
  if (value >= value_) {
    value_ = value;
    return true;
  }
  shorten(0.25);
  radius_ = step_.norm();
  return false;
}

void ModeSearch::move(const EffectVector& gradient, const EffectMatrix& curvature) {
  mode_ += step_;
  const Eigen::LLT<EffectMatrix> precision(EffectMatrix::Identity() + curvature);
  // Rounding can swamp the identity at a wild start, and the last root must then serve.
  if (precision.info() == Eigen::Success) {
    root_ = EffectMatrix(precision.matrixU()).inverse();
    log_volume_ = std::log(root_.diagonal().prod());
  }
  const EffectVector standard = root_.transpose() * (gradient - mode_);
  step_ = root_ * standard;
  length_ = standard.norm();
  const double factor = std::min(1.0, radius_ / step_.norm());
  radius_ *= factor < 1 ? 2 : 1;
  shorten(factor);
}

// A centre that is a little off changes the integral only by a share of the quadrature's error.
void ModeSearch::shorten(double factor) {
  constexpr double kShortStep = 1e-4;
  step_ *= factor;
  length_ *= factor;
  done_ = !(length_ > kShortStep);
}

}  // namespace wmlr
