#include "model/families/recorded.hpp"

#include <algorithm>
#include <array>

namespace wmlr {
namespace {

// Up to this many levels, the mean is a sum over them. With more, rounding hardly moves it.
constexpr double kMostSummedLevels = 64;

// Under this, a tail has lost its digits to underflow.
constexpr double kLeastProbability = 1e-290;

// The log probability of one row's interval, near a class's parameters.
class NearbyDensity {
 public:
  // A change of η in units of σ, then of log σ, then of the link of each shape.
  using Change = std::array<double, 2 + kMostShapes>;

  NearbyDensity(const RecordedLaw& law, const ClassRows& rows, std::size_t row)
      : law_(law),
        y_(*rows.outcome(Outcome::kResponse, row)),
        at_(law_at(law.family(), rows, row)) {}

  double operator()(const Change& by = {}) const {
    Conditional at{at_.eta + by[0] * at_.sigma, at_.sigma * std::exp(by[1])};
    const std::vector<ShapeParameter>& shapes = law_.family().traits.shapes;
    for (std::size_t s = 0; s < shapes.size(); ++s) {
      at.shapes[s] = unlinked(shapes[s].link, linked(shapes[s].link, at_.shapes[s]) + by[2 + s]);
    }
    return law_.log_density(y_, at);
  }

  double slope(std::size_t a) const {
    constexpr double kStep = 1e-4;
    Change by{};
    by[a] = kStep;
    const double above = (*this)(by);
    by[a] = -kStep;
    return (above - (*this)(by)) / (2 * kStep);
  }

  // Minus the second derivative.
  double curvature(std::size_t a, std::size_t b) const {
    constexpr double kStep = 3e-4;
    double sum = 0;
    for (const double first : {kStep, -kStep}) {
      for (const double second : {kStep, -kStep}) {
        Change by{};
        by[a] += first;
        by[b] += second;
        sum -= (*this)(by) / (4 * first * second);
      }
    }
    return sum;
  }

 private:
  const RecordedLaw& law_;
  double y_;
  Conditional at_;
};

}  // namespace

// Counts are summed, at a stride if they are many. Any other law is integrated over the normal
// scores of its quantiles, by the trapezoidal rule.
double RecordedLaw::mean_of(const std::function<double(double)>& of_reported,
                            const Conditional& at) const {
  constexpr double kNegligibleTail = 1e-13;
  constexpr int kMostCounts = 2000;
  const Family& law = *family_;
  double mass = 0;
  double sum = 0;
  const auto add = [&](double y, double weight) {
    mass += weight;
    sum += weight * of_reported(reported(y));
  };
  if (law.is_ordinal()) {
    for (const double level : law.traits.variant.levels) {
      add(level, std::exp(law.log_density(level, at)));
    }
  } else if (law.is_discrete()) {
    const double lowest = law.quantile(Tail::kLower, kNegligibleTail, at);
    const double range = law.quantile(Tail::kUpper, kNegligibleTail, at) - lowest;
    const double stride = std::max(1.0, std::ceil(range / kMostCounts));
    for (int step = 0; step * stride <= range; ++step) {
      const double y = lowest + step * stride;
      add(y, std::exp(law.log_density(y, at)) * (y == 0 ? 1 : stride));  // 0 may be inflated.
    }
  } else {
    // The scores reach 7.5 on each side. The square of an exponential needs them further out.
    const bool normal = family_ == &normal_family();
    const int scores = normal && function_ ? 120 : 60;
    for (int step = -scores; step <= scores; ++step) {
      const double z = step / 8.0;
      const Tail tail = z < 0 ? Tail::kLower : Tail::kUpper;
      add(normal ? at.eta + at.sigma * z
                 : law.quantile(tail, normal_family().probability(tail, z, {}), at),
          std::exp(-z * z / 2));
    }
  }
  return has_mean() ? sum / mass : NAN;
}

double RecordedLaw::mean(const Conditional& at) const {
  if (function_) {
    return has_mean() ? mean_of(std::identity(), at) : NAN;
  }
  const auto& [step, lower, upper] = measurement_;
  if (step > 0 && upper - lower <= kMostSummedLevels * step) {
    double sum = lower;
    for (double cut = lower + step / 2; cut < upper; cut += step) {
      sum += step * probability(Tail::kUpper, cut - step / 2, at);
    }
    return sum;
  }
  const double floored = std::isinf(lower) ? family_->mean(at) : lower + family_->excess(lower, at);
  return std::clamp(floored - (std::isinf(upper) ? 0 : family_->excess(upper, at)), lower, upper);
}

double RecordedLaw::probability(Tail tail, double y, const Conditional& at) const {
  const double high = measurement_.interval_of(y).high;
  return std::isinf(high) ? static_cast<double>(tail == Tail::kLower)
                          : family_->probability(tail, high, at);
}

double RecordedLaw::beyond(Tail tail, double y, const Conditional& at) const {
  if (tail == Tail::kUpper) {
    return at.censored ? 0 : probability(tail, y, at);
  }
  return probability(tail, y, at) - (at.censored ? 0 : mass_at(y, at));
}

// The difference is taken in the tail that the interval lies in, where it keeps its precision.
double RecordedLaw::log_density(double y, const Conditional& at) const {
  const auto [low, high] = measurement_.interval_of(y);
  if (at.censored) {
    return std::log(std::max(family_->probability(Tail::kUpper, y, at), kLeastProbability));
  }
  if (low == high) {
    return family_->log_density(y, at);
  }
  const bool above = std::isinf(high) || (std::isfinite(low) && low > family_->mean(at));
  const Tail tail = above ? Tail::kUpper : Tail::kLower;
  const double near = above ? low : high;
  const double far = above ? high : low;
  const double share = family_->probability(tail, near, at) -
                       (std::isinf(far) ? 0 : family_->probability(tail, far, at));
  // So far out, the density at the near end falls as the probability does.
  return share > kLeastProbability
             ? std::log(share)
             : std::min(std::log(kLeastProbability), family_->log_density(near, at));
}

void IntervalKernel::add_log_density(const ClassRows& rows, const double* base, double* out) const {
  std::copy_n(base, rows.count, scratch_);  // `out` may be `base`.
  law_.family().kernel().add_log_density(rows, base, out);
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (is_interval(rows, row)) {
      out[row] = scratch_[row] + NearbyDensity(law_, rows, row)();
    }
  }
}

// A step takes an interval to be as informative as an exact normal value, as EM does.
void IntervalKernel::weigh_gradients(const ClassRows& rows, const double* weights,
                                     const double* posterior, double* loading, double* information,
                                     double* sums) const {
  const std::size_t own = law_.family().own_parameters();
  for (std::size_t row = 0; row < rows.count; ++row) {
    scratch_[row] = is_interval(rows, row) ? 0 : weights[row];
  }
  law_.family().kernel().weigh_gradients(rows, scratch_, posterior, loading, information, sums);
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (scratch_[row] == weights[row]) {
      continue;
    }
    const double mass = weights[row] * posterior[row];
    const NearbyDensity density(law_, rows, row);
    loading[row] = mass * density.slope(0);
    information[row] = mass;
    sums[GradientSums::kMass] += mass;
    sums[GradientSums::kInformation] += mass;
    for (std::size_t a = 1; a <= own; ++a) {
      const double gradient = density.slope(a);
      sums[GradientSums::kInformation + a] += mass * (a == 1 ? 2 : gradient * gradient);
      sums[GradientSums::gradients(own) + a - 1] += mass * gradient;
    }
  }
}

void IntervalKernel::differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const {
  law_.family().kernel().differentiate(rows, gradients, curvature);
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (!is_interval(rows, row)) {
      continue;
    }
    const NearbyDensity density(law_, rows, row);
    for (std::size_t a = 0; a <= law_.family().own_parameters(); ++a) {
      gradients[a][row] = density.slope(a);
      for (std::size_t b = 0; b <= a; ++b) {
        curvature[triangle(a) + b][row] = density.curvature(a, b);
      }
    }
  }
}

}  // namespace wmlr
