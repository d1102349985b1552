#include "model/families/recorded.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

namespace wmlr {
namespace {

// Up to this many levels, the mean is a sum over them. With more, rounding hardly moves it.
constexpr double kMostSummedLevels = 64;

// Under this, a tail has lost its digits to underflow.
constexpr double kLeastProbability = 1e-290;

// A row that is less likely than this to be in a class adds nothing to its sums.
constexpr double kNegligiblePosterior = 1e-18;

// The log probabilities of some rows' intervals, near a class's parameters. One change is applied
// to all the rows before the next, since a family may prepare much for each value of its shapes.
// Rounded and capped rows often repeat, and are then worked out once.
class NearbyDensities {
 public:
  // A change of η in units of σ, then of log σ, then of the link of each shape.
  using Change = std::array<double, 2 + kMostShapes>;
  using PerRow = std::vector<double>;

  NearbyDensities(const RecordedLaw& law, const ClassRows& rows, const auto& is_wanted)
      : law_(law) {
    std::map<std::array<double, 6>, std::size_t> known;
    for (std::size_t row = 0; row < rows.count; ++row) {
      if (!is_wanted(row)) {
        continue;
      }
      const double y = *rows.outcome(Outcome::kResponse, row);
      const Conditional at = law_at(law.family(), rows, row);
      const auto [entry, is_new] = known.try_emplace(
          {y, at.eta, at.sigma, at.shapes[0], at.shapes[1], at.censored ? 1.0 : 0.0}, laws_.size());
      places.push_back(row);
      distinct_of_.push_back(entry->second);
      if (is_new) {
        responses_.push_back(y);
        laws_.push_back(at);
      }
    }
  }

  PerRow values() const {
    PerRow sums(laws_.size());
    add({}, 1, sums);
    return by_row(sums);
  }

  PerRow slopes(std::size_t a) const {
    constexpr double kStep = 1e-4;
    PerRow sums(laws_.size());
    for (const double step : {kStep, -kStep}) {
      Change by{};
      by[a] = step;
      add(by, 1 / (2 * step), sums);
    }
    return by_row(sums);
  }

  // Minus the second derivatives.
  PerRow curvatures(std::size_t a, std::size_t b) const {
    constexpr double kStep = 3e-4;
    PerRow sums(laws_.size());
    for (const double first : {kStep, -kStep}) {
      for (const double second : {kStep, -kStep}) {
        Change by{};
        by[a] += first;
        by[b] += second;
        add(by, -1 / (4 * first * second), sums);
      }
    }
    return by_row(sums);
  }

  std::vector<std::size_t> places;

 private:
  PerRow by_row(const PerRow& of_distinct) const {
    PerRow all(places.size());
    std::ranges::transform(distinct_of_, all.begin(),
                           [&](std::size_t i) { return of_distinct[i]; });
    return all;
  }

  void add(const Change& by, double factor, PerRow& sums) const {
    const std::vector<ShapeParameter>& shapes = law_.family().traits.shapes;
    const double stretch = std::exp(by[1]);
    std::array<double, kMostShapes> moved{};
    for (std::size_t i = 0; i < laws_.size(); ++i) {
      const Conditional& at = laws_[i];
      for (std::size_t s = 0; s < shapes.size(); ++s) {
        if (i == 0 || at.shapes[s] != laws_[i - 1].shapes[s]) {
          moved[s] = unlinked(shapes[s].link, linked(shapes[s].link, at.shapes[s]) + by[2 + s]);
        }
      }
      Conditional near{at.eta + by[0] * at.sigma, at.sigma * stretch};
      near.shapes = moved;
      sums[i] += factor * law_.log_density(responses_[i], near);
    }
  }

  const RecordedLaw& law_;
  std::vector<std::size_t> distinct_of_;  // For each place, its entry in the next two.
  PerRow responses_;
  std::vector<Conditional> laws_;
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
  const NearbyDensities intervals(law_, rows,
                                  [&](std::size_t row) { return is_interval(rows, row); });
  for (std::size_t i = 0; const double value : intervals.values()) {
    const std::size_t row = intervals.places[i++];
    out[row] = scratch_[row] + value;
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
  const NearbyDensities intervals(law_, rows, [&](std::size_t row) {
    return scratch_[row] != weights[row] && posterior[row] > kNegligiblePosterior;
  });
  for (std::size_t a = 0; a <= own; ++a) {
    for (std::size_t i = 0; const double gradient : intervals.slopes(a)) {
      const std::size_t row = intervals.places[i++];
      const double mass = weights[row] * posterior[row];
      sums[GradientSums::kInformation + a] += mass * (a == 0   ? 1
                                                      : a == 1 ? 2
                                                               : gradient * gradient);
      if (a == 0) {
        loading[row] = mass * gradient;
        information[row] = mass;
        sums[GradientSums::kMass] += mass;
      } else {
        sums[GradientSums::gradients(own) + a - 1] += mass * gradient;
      }
    }
  }
}

void IntervalKernel::differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const {
  law_.family().kernel().differentiate(rows, gradients, curvature);
  const NearbyDensities intervals(law_, rows,
                                  [&](std::size_t row) { return is_interval(rows, row); });
  const auto put = [&intervals](const NearbyDensities::PerRow& values, double* line) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      line[intervals.places[i]] = values[i];
    }
  };
  for (std::size_t a = 0; a <= law_.family().own_parameters(); ++a) {
    put(intervals.slopes(a), gradients[a]);
    for (std::size_t b = 0; b <= a; ++b) {
      put(intervals.curvatures(a, b), curvature[triangle(a) + b]);
    }
  }
}

}  // namespace wmlr
