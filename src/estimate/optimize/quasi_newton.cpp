#include "estimate/optimize/quasi_newton.hpp"

#include <cstddef>
#include <utility>

namespace wmlr {

void QuasiNewton::forget() {
  last_ = {};
  changes_.clear();
}

Vector QuasiNewton::move(const Vector& point, const Vector& gradient, const Vector& step) {
  constexpr std::size_t kMostChanges = 20;
  const Visit last = std::exchange(last_, {point, gradient, step});
  if (last.point.size() == 0) {
    return step;
  }
  Visit change{point - last.point, last.gradient - gradient, last.step - step};
  if (change.point.dot(change.gradient) > 0) {
    changes_.push_back(std::move(change));
  } else if (change.point.dot(gradient) > 0) {
    return 2 * change.point;  // The slope has not eased along the last move, so it was too short.
  }
  if (changes_.size() > kMostChanges) {
    changes_.erase(changes_.begin());
  }

  // The two-loop recursion. P is known only by the steps, so P times the rest is kept beside it.
  Vector rest = gradient;
  Vector result = step;
  std::vector<double> shares(changes_.size());
  for (std::size_t i = changes_.size(); i-- > 0;) {
    const Visit& one = changes_[i];
    shares[i] = one.point.dot(rest) / one.point.dot(one.gradient);
    rest -= shares[i] * one.gradient;
    result -= shares[i] * one.step;
  }
  for (std::size_t i = 0; i < changes_.size(); ++i) {
    const Visit& one = changes_[i];
    result += (shares[i] - one.gradient.dot(result) / one.point.dot(one.gradient)) * one.point;
  }
  if (result.allFinite() && result.dot(gradient) > 0) {
    return result;
  }
  changes_.clear();
  return step;
}

}  // namespace wmlr
