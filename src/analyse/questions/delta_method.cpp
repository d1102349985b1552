#include "analyse/questions/delta_method.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyse/questions/covariances.hpp"

namespace wmlr {

// L is Cholesky's factor, so every machine finds the same one. A parameter that the earlier ones
// settle has a column of zeros.
Nudges::Nudges(Model model, double step) {
  if (const std::optional<Covariances> covariances = Covariances::of(model)) {
    constexpr double kRounding = 1e-14;
    const Index count = std::ssize(covariances->parameters());
    const auto covariance = [&](Index a, Index b) {
      return covariances->at(to_size(a), to_size(b));
    };
    values_.resize(count);
    std::vector<Index> free;
    for (Index a = 0; a < count; ++a) {
      values_[a] = covariances->parameters()[to_size(a)].value;
      free.insert(free.end(), covariance(a, a) > 0 ? 1 : 0, a);
    }
    steps_ = Matrix::Zero(count, std::ssize(free));
    for (Index column = 0; column < steps_.cols(); ++column) {
      const Index pivot = free[to_size(column)];
      Vector left = Vector::Zero(count);
      for (const Index a : std::span(free).subspan(to_size(column))) {
        left[a] = covariance(a, pivot) - steps_.row(a).dot(steps_.row(pivot));
      }
      if (left[pivot] > kRounding * covariance(pivot, pivot)) {
        steps_.col(column) = left / std::sqrt(left[pivot]);
      }
    }
    steps_ *= step;
  }
  model.covariance_matrix.reset();
  model_ = std::move(model);
}

Model Nudges::operator[](std::size_t direction) const {
  return at(Vector::Unit(steps_.cols(), to_index(direction)));
}

Model Nudges::at(const Vector& multiples) const {
  Model nudged = model_;
  const Vector values = values_ + steps_ * multiples;
  set_values({values.data(), to_size(values.size())}, nudged);
  return nudged;
}

std::vector<double> delta_errors(const Model& model,
                                 const std::function<std::vector<double>(const Model&)>& function,
                                 double step) {
  const std::vector<double> values = function(model);
  const Nudges nudges(model, step);
  std::vector<double> errors(values.size(), nudges.size() > 0 ? 0 : NAN);
  for (std::size_t direction = 0; direction < nudges.size(); ++direction) {
    const std::vector<double> moved = function(nudges[direction]);
    for (std::size_t place = 0; place < values.size(); ++place) {
      errors[place] += std::pow((moved[place] - values[place]) / step, 2);
    }
  }
  std::ranges::transform(errors, errors.begin(), [](double sum) { return std::sqrt(sum); });
  return errors;
}

}  // namespace wmlr
