// A response on ordered levels, with P(y ≤ level j) = F(τ_j − η). F is the standard normal or
// logistic law. The first threshold is 0, which leaves each class its intercept, and the classes
// share the others. A parameter is the link of a gap between two thresholds, so they stay in order.
// Where a gap and the intercepts above it grow without end, the softplus link keeps that ridge
// straight.
//
// A row has the probability P = F(b) − F(a), where a and b are its level's thresholds less η. With
// A = f(a)/P, B = f(b)/P and ψ = −f′/f, log P has the gradient (−A, B) in (a, b), and the curvature
//   A² − ψ(a) A     −A B
//   −A B            B² + ψ(b) B.
// A gap below the row's level moves both a and b, as −η does. The level's own gap moves b alone.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/kernels/targets.hpp"
#include "model/families/special.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/ordinal.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// Of one level: log P, its gradient in η and in b, and its curvature in those two.
struct LevelTerms {
  Vec log_probability;
  Vec of_eta;
  Vec of_upper;
  Vec eta_eta;
  Vec eta_upper;
  Vec upper_upper;
};

HWY_INLINE LevelTerms probit_level(Vec a, Vec b) {
  const NormalInterval level(a, b);
  const auto mirrored = level.side < splat(0);
  const Vec at_a = hn::IfThenElse(mirrored, level.at_far, level.at_near);
  const Vec at_b = hn::IfThenElse(mirrored, level.at_near, level.at_far);
  const Vec of_eta = at_a - at_b;
  return {level.log_probability,
          of_eta,
          at_b,
          hn::Min(hn::Max(of_eta * of_eta + b * at_b - a * at_a, splat(1e-30)), splat(1)),
          at_b * (of_eta - b),
          at_b * (at_b + b)};
}

// Here P = F(b) (1 − F(a)) (1 − e^(a − b)), in which nothing cancels.
HWY_INLINE LevelTerms logit_level(Vec a, Vec b) {
  const Vec one = splat(1);
  const auto [below_a, above_a] = chances(a);
  const auto [below_b, above_b] = chances(b);
  const Vec rest = hn::Neg(hn::Expm1(Tag(), hn::Max(a - b, splat(-kLargestLogit))));
  const Vec of_gap = (one - rest) / rest;
  const Vec beyond_bounds =
      hn::Min(b + splat(kLargestLogit), splat(0)) + hn::Min(splat(kLargestLogit) - a, splat(0));
  return {hn::Log(Tag(), below_b * above_a * rest) + beyond_bounds,
          below_a - above_b,
          above_b + of_gap,
          below_a * above_a + below_b * above_b,
          hn::Neg(below_b * above_b),
          below_b * above_b + of_gap / rest};
}

// A class has as many parameters as the levels need, so KernelOf cannot write these loops.
class OrdinalKernel final : public FamilyKernel {
 public:
  OrdinalKernel(bool logit, std::vector<double> cuts) : logit_(logit), cuts_(std::move(cuts)) {}

  void add_log_density(const ClassRows& rows, const double* base, double* out) const override {
    const Gaps widths = gaps_of(rows);
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      store(load(base + i) + row_at(rows, widths, i).level.log_probability, out + i);
    }
  }

  // The gaps below a level all move it alike, and a step takes each as if it were alone. That is
  // safe by Cauchy's inequality: for their slopes h in their links, (Σ h d)² ≤ Σ h × Σ h d².
  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override {
    const Gaps widths = gaps_of(rows);
    std::array<Vec, GradientSums::size(kMostShapes)> totals;
    totals.fill(splat(0));
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      const Row row = row_at(rows, widths, i);
      const Vec mass = load(weights + i) * load(posterior + i);
      store(mass * row.level.of_eta, loading + i);
      store(mass * row.level.eta_eta, information + i);
      totals[GradientSums::kMass] += mass;
      totals[GradientSums::kInformation] += mass * row.level.eta_eta;
      Vec passed = splat(0);
      for (std::size_t gap = 0; gap < gaps(); ++gap) {
        passed += hn::IfThenElseZero(row.y >= splat(cuts_[gap]), splat(widths.slopes[gap]));
      }
      for (std::size_t gap = 0; gap < gaps(); ++gap) {
        const auto [of_eta, of_upper] = moves(row, widths, gap);
        totals[GradientSums::kInformation + 1 + gap] +=
            mass * ((of_upper - of_eta) * passed * row.level.eta_eta +
                    of_upper * of_upper * row.level.upper_upper);
        totals[GradientSums::gradients(gaps()) + gap] +=
            mass * (of_eta * row.level.of_eta + of_upper * row.level.of_upper);
      }
    }
    for (std::size_t place = 0; place < GradientSums::size(gaps()); ++place) {
      sums[place] += total(totals[place]);
    }
    // No row may have reached a gap.
    for (std::size_t gap = 0; gap < gaps(); ++gap) {
      sums[GradientSums::kInformation + 1 + gap] += 1e-30;
    }
  }

  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override {
    const Gaps widths = gaps_of(rows);
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      const Row row = row_at(rows, widths, i);
      const LevelTerms& level = row.level;
      store(level.of_eta, gradients[0] + i);
      store(level.eta_eta, curvature[0] + i);
      for (std::size_t gap = 0; gap < gaps(); ++gap) {
        const auto [of_eta, of_upper] = moves(row, widths, gap);
        const Vec gradient = of_eta * level.of_eta + of_upper * level.of_upper;
        const Vec with_eta = of_eta * level.eta_eta + of_upper * level.eta_upper;
        const Vec with_upper = of_eta * level.eta_upper + of_upper * level.upper_upper;
        const std::size_t first = triangle(1 + gap);
        store(gradient, gradients[1 + gap] + i);
        store(with_eta, curvature[first] + i);
        for (std::size_t other = 0; other <= gap; ++other) {
          const auto [by_eta, by_upper] = moves(row, widths, other);
          store(by_eta * with_eta + by_upper * with_upper -
                    (other == gap ? gradient * splat(1 - widths.slopes[gap]) : splat(0)),
                curvature[first + 1 + other] + i);
        }
      }
    }
  }

 private:
  struct Gaps {
    std::array<double, kMostShapes> values;
    std::array<double, kMostShapes> slopes;
  };

  struct Row {
    Vec y;
    LevelTerms level;
  };

  std::size_t gaps() const { return cuts_.size() - 1; }

  Gaps gaps_of(const ClassRows& rows) const {
    Gaps widths{};
    for (std::size_t gap = 0; gap < gaps(); ++gap) {
      widths.values[gap] = unlinked(Link::kSoftplus, rows.parameters[gap]);
      widths.slopes[gap] = link_slope(Link::kSoftplus, widths.values[gap]);
    }
    return widths;
  }

  // The open end of the first or last level is put where no probability lies beyond it.
  HWY_NOINLINE Row row_at(const ClassRows& rows, const Gaps& widths, std::size_t i) const {
    constexpr double kFarthestEta = 1e6;  // A wild start must not round a gap away.
    const Vec y = load(rows.outcome(Outcome::kResponse, i));
    const Vec eta =
        hn::Min(hn::Max(load(rows.index + i), splat(-kFarthestEta)), splat(kFarthestEta));
    Vec lower = splat(0);
    Vec upper = splat(0);
    for (std::size_t gap = 0; gap < gaps(); ++gap) {
      upper += hn::IfThenElseZero(y >= splat(cuts_[gap]), splat(widths.values[gap]));
      lower += hn::IfThenElseZero(y >= splat(cuts_[gap + 1]), splat(widths.values[gap]));
    }
    const Vec beyond = hn::Abs(upper - eta) + splat(kLargestLogit);
    const Vec a = hn::IfThenElse(y < splat(cuts_.front()), hn::Neg(beyond), lower - eta);
    const Vec b = hn::IfThenElse(y >= splat(cuts_.back()), beyond, upper - eta);
    return {y, logit_ ? logit_level(a, b) : probit_level(a, b)};
  }

  // The changes in η and in b that have the effect of a unit change in a gap's link.
  HWY_INLINE std::array<Vec, 2> moves(const Row& row, const Gaps& widths, std::size_t gap) const {
    const Vec of_both =
        hn::IfThenElseZero(row.y >= splat(cuts_[gap + 1]), splat(widths.slopes[gap]));
    return {hn::Neg(of_both),
            hn::IfThenElseZero(row.y >= splat(cuts_[gap]), splat(widths.slopes[gap])) - of_both};
  }

  bool logit_;
  std::vector<double> cuts_;  // The least response at each level after the first.
};

std::unique_ptr<FamilyKernel> ordinal_kernel(bool logit, std::vector<double> cuts) {
  return std::make_unique<OrdinalKernel>(logit, std::move(cuts));
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(ordinal_kernel);

// Until a fit has found the levels there are none, and only the traits serve.
class Ordinal final : public Family {
 public:
  explicit Ordinal(bool logit, const std::vector<double>& values = {})
      : Family(traits_for(logit, values)), logit_(logit) {
    // A level such as 1/3 is written to a few digits, or held in single precision.
    constexpr double kRoundingShare = 1e-4;
    for (std::size_t place = 1; place < values.size(); ++place) {
      margin_ = std::min(margin_, kRoundingShare * (values[place] - values[place - 1]));
    }
    for (std::size_t place = 1; place < values.size(); ++place) {
      cuts_.push_back(values[place] - margin_);
    }
    kernel_ = HWY_DYNAMIC_DISPATCH(ordinal_kernel)(logit, cuts_);
  }

  std::unique_ptr<Family> make_variant(const FamilyVariant& variant) const override {
    const std::vector<double>& values = variant.levels;
    const bool sound = variant == FamilyVariant{.levels = values} && values.size() >= 2 &&
                       values.size() <= kMostOrderedLevels &&
                       std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
    return sound ? std::make_unique<Ordinal>(logit_, values) : nullptr;
  }

  const FamilyKernel& kernel() const override { return *kernel_; }

  std::string_view fault(double y, double /*trials*/) const override {
    return levels().empty() || std::abs(y - levels()[place_of(y)]) <= margin_
               ? ""
               : "is not among the model's levels";
  }

  // The middle of the level, under the thresholds from which a fit starts.
  double working_response(double y, double /*trials*/) const override {
    return (static_cast<double>(place_of(y)) - 0.5) * first_gap(logit_, levels().size());
  }

  double mean(const Conditional& at) const override {
    double sum = levels()[0];
    for (std::size_t place = 1; place < levels().size(); ++place) {
      sum += (levels()[place] - levels()[place - 1]) * beyond(Tail::kUpper, place - 1, at);
    }
    return sum;
  }

  // The difference is taken in the tail that the level lies in, where it keeps its precision.
  double log_density(double y, const Conditional& at) const override {
    const std::size_t place = place_of(y);
    const bool above = place > 0 && threshold(place - 1, at) > at.eta;
    const Tail tail = above ? Tail::kUpper : Tail::kLower;
    const double share = sign(tail) * (probability(tail, levels()[place] - 2 * margin_, at) -
                                       probability(tail, y, at));
    return fault(y, 1).empty() ? std::log(std::max(share, 1e-300)) : -HUGE_VAL;
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const bool under_all = y < levels()[0] - margin_;
    return under_all || y >= cuts_.back() ? static_cast<double>(under_all == (tail == Tail::kUpper))
                                          : beyond(tail, place_of(y), at);
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    std::size_t place = 0;
    while (place < cuts_.size() && sign(tail) * (beyond(tail, place, at) - probability) > 0) {
      ++place;
    }
    return levels()[place];
  }

  double draw(const Conditional& at, Random& random) const override {
    const double hidden =
        at.eta + (logit_ ? linked(Link::kLogit, random.uniform()) : random.normal());
    std::size_t place = 0;
    while (place < cuts_.size() && hidden > threshold(place, at)) {
      ++place;
    }
    return levels()[place];
  }

 private:
  // The levels start evenly spaced over four standard deviations of F.
  static double first_gap(bool logit, std::size_t levels) {
    return (logit ? 7.0 : 4.0) / static_cast<double>(levels);
  }

  static Traits traits_for(bool logit, const std::vector<double>& values) {
    Traits facts{.name = logit ? "ordinal-logit" : "ordinal-probit",
                 .domain = Domain::kLevels,
                 .link = Link::kThresholds,
                 .first_outcome = Outcome::kResponse,
                 .variant = {.levels = values}};
    for (std::size_t number = 2; number < values.size(); ++number) {
      facts.shapes.push_back({.name = fmt::format("threshold_{}", number),
                              .title = fmt::format("Threshold {}", number),
                              .link = Link::kSoftplus,
                              .start = first_gap(logit, values.size()),
                              .lowest = 1e-7,
                              .highest = 60,
                              .at_lowest = "no row has the level below it",
                              .at_highest = "no class has rows on both sides of the level below it",
                              .shared = true,
                              .is_gap = true});
    }
    return facts;
  }

  const std::vector<double>& levels() const { return traits.variant.levels; }

  std::size_t place_of(double y) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(cuts_, y) - cuts_.begin());
  }

  // The one above the level at this place.
  static double threshold(std::size_t place, const Conditional& at) {
    return place == 0 ? 0 : at.shapes[place - 1];
  }

  double beyond(Tail tail, std::size_t place, const Conditional& at) const {
    const double z = threshold(place, at) - at.eta;
    return logit_ ? unlinked(Link::kLogit, -sign(tail) * z)
                  : normal_family().probability(tail, z, {});
  }

  bool logit_;
  double margin_ = HUGE_VAL;
  std::vector<double> cuts_;
  std::unique_ptr<FamilyKernel> kernel_;
};

const Family& ordinal_probit_family() {
  static const Ordinal family(false);
  return family;
}

const Family& ordinal_logit_family() {
  static const Ordinal family(true);
  return family;
}

}  // namespace wmlr
#endif
