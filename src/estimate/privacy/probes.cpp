#include "estimate/privacy/probes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "wmlr/error.hpp"

namespace wmlr::privacy {
namespace {

constexpr Index kMostProbes = 4;
constexpr int kQuietProbeSteps = 3;
constexpr double kHarmlessError = 0.1;
constexpr double kLeastProduct = 1e-11;  // Under it, a combination of the terms is constant.

}  // namespace

Probes::Probes(Population& population, std::uint64_t seed)
    : population_(population), random_(seed, 2) {
  const Index p = population.products.rows();
  aim(Matrix::Zero(p, std::min(p, kMostProbes)));
}

// A little randomness gives a probe that found nothing somewhere to go.
void Probes::aim(Matrix directions) {
  const Matrix& guess = population_.products;
  for (Index j = 0; j < directions.cols(); ++j) {
    Vector v(guess.rows());
    std::ranges::generate(v, [this] { return random_.normal(); });
    v = directions.col(j) + 1e-3 * v.normalized();
    v -= directions.leftCols(j) * (directions.leftCols(j).transpose() * (guess * v));
    directions.col(j) = v / std::sqrt(v.dot(guess * v));
  }
  directions_ = std::move(directions);
}

Mixture Probes::directions() const {
  Mixture lines(to_size(directions_.cols()));
  for (Index j = 0; PrivateClass & each : lines) {
    append(directions_.col(j++), each.line);
  }
  return lines;
}

double Probes::resolution(double noise, double share) const {
  const Index p = directions_.rows();
  Matrix inverse = Matrix::Identity(p, p);
  if (noise > 0) {
    solve_definite(population_.products, inverse);
  }
  const double each =
      noise * probe_radius(to_size(p), to_size(directions_.cols())) / population_.people;
  const double of_sampling =
      static_cast<double>(p) * (1 / share - 1) / (population_.people * population_.rows_each);
  return kHarmlessError + 2 * std::sqrt(of_sampling + each * each * inverse.trace());
}

void Probes::accept(std::span<const double> sums, double noise, double share) {
  const auto p = to_size(directions_.rows());
  const auto count = to_size(directions_.cols());
  const double least_error = resolution(noise, share);
  const Matrix measured =
      matrix_from(sums.data(), p, count) * (probe_radius(p, count) / population_.people);
  Matrix& guess = population_.products;
  const Matrix errors = measured - Matrix(guess * directions_);
  Matrix next = errors;
  solve_definite(guess, next);
  ++quiet_steps_;
  for (Index j = 0; j < directions_.cols(); ++j) {
    if (!(errors.col(j).dot(next.col(j)) > least_error * least_error)) {
      continue;
    }
    quiet_steps_ = 0;
    const Vector v = directions_.col(j);
    const Vector guessed = guess * v;
    const double before = v.dot(guessed);
    const double kept = v.dot(measured.col(j)) / before;
    if (before < kLeastProduct * v.squaredNorm() && noise == 0 && share == 1) {
      throw InputError("some terms are collinear, or nearly; drop one from the formula");
    }
    // Powell's damping keeps B positive definite, and trusts no fall that noise could explain.
    const double trust =
        std::min(1.0, (1 - std::min(least_error, 1.0) / 2) / std::max(1 - kept, 0.0));
    const Vector y = guessed + trust * (measured.col(j) - guessed);
    guess += y * (y.transpose() / v.dot(y));
    guess -= guessed * (guessed.transpose() / before);
  }
  aim(std::move(next));
}

bool Probes::satisfied() const { return quiet_steps_ >= kQuietProbeSteps; }

}  // namespace wmlr::privacy
