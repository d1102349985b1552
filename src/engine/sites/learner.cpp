#include "engine/sites/learner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

class Learner::VariableLearner {
 public:
  explicit VariableLearner(const Variable& variable)
      : learned{variable.name}, expansion(*variable.expansion) {}
  virtual ~VariableLearner() = default;

  virtual std::vector<Query> queries() const = 0;  // But for their indices.
  virtual void accept(std::span<const double> sums) = 0;

  Learned learned;
  const Expansion& expansion;
  bool done = false;
};

namespace {

// Stieltjes's procedure: see engine/passes/learning.hpp. While it learns, each polynomial has a
// mean square of 1, so that no sum is of a higher power of x's units than the third.
class MomentLearner final : public Learner::VariableLearner {
 public:
  using VariableLearner::VariableLearner;

  std::vector<Query> queries() const override {
    return {{.kind = QueryKind::kPolynomial,
             .parameters = learned.scales,
             .settings = learned.centres}};
  }

  void accept(std::span<const double> sums) override {
    std::vector<double>& a = learned.centres;
    std::vector<double>& b = learned.scales;
    weight_ = b.empty() ? sums[0] : weight_;
    b.push_back(std::sqrt(sums[0] / weight_));
    if (!std::isfinite(sums[0] + sums[1])) {
      throw InputError(
          fmt::format("the values of {} are too large; rescale it", quote(expansion.argument)));
    }
    // What is left of the next power is rounding error.
    if (b.size() > 1 && !(b.back() > 1e-13 * std::abs(a[0]) + 1e-7 * b[1])) {
      throw InputError(fmt::format("{} needs at least {} different values of {}",
                                   quote(learned.variable), expansion.degree + 1,
                                   quote(expansion.argument)));
    }
    if (a.size() < expansion.degree) {
      a.push_back(expansion.centre.value_or((a.empty() ? 0 : a[0]) + sums[1] / sums[0]));
      if (!expansion.scale) {
        return;
      }
    }
    done = true;
    if (expansion.kind == Expansion::Kind::kOrthogonal) {
      b[0] = std::sqrt(weight_);  // R's columns have length 1.
    } else {
      const double unbiased = weight_ > 1 ? std::sqrt(weight_ / (weight_ - 1)) : 1;
      b = {expansion.scale.value_or(b.back() * unbiased)};
    }
  }

 private:
  double weight_ = 0;
};

// The mean, then the standard deviation, and then each curve's least-squares line.
class BendLearner final : public Learner::VariableLearner {
 public:
  using VariableLearner::VariableLearner;

  std::vector<Query> queries() const override {
    if (learned.scales.empty()) {
      return {{.kind = QueryKind::kPolynomial,
               .parameters = std::vector(learned.centres.size(), 1.0),
               .settings = learned.centres}};
    }
    std::vector<Query> all;
    for (std::size_t j = 0; j < expansion.degree; ++j) {
      all.push_back({.kind = QueryKind::kBend,
                     .parameters = {learned.scales[0], static_cast<double>(j)},
                     .settings = learned.centres});
    }
    return all;
  }

  void accept(std::span<const double> sums) override {
    if (learned.centres.empty()) {
      weight_ = sums[0];
      learned.centres = {sums[1] / weight_};
    } else if (learned.scales.empty()) {
      learned.scales = {std::sqrt(sums[0] / weight_)};
      if (!(learned.scales[0] > 1e-13 * std::abs(learned.centres[0])) || std::isinf(sums[0])) {
        throw InputError(fmt::format("{} needs {} to vary, and to be small enough to square",
                                     quote(learned.variable), quote(expansion.argument)));
      }
    } else {
      for (; !sums.empty(); sums = sums.subspan(2)) {
        learned.centres.push_back(sums[0] / weight_);
        learned.centres.push_back(sums[1] / weight_ / learned.scales[0]);
      }
      done = true;
    }
  }

 private:
  double weight_ = 0;
};

// Doubles in their order, as whole numbers. The sign bit's value stands for 0.
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;

std::uint64_t ordinal_of(double x) {
  const auto size = std::bit_cast<std::uint64_t>(std::abs(x));
  return x < 0 ? kSignBit - size : kSignBit + size;
}

double double_at(std::uint64_t ordinal) {
  return ordinal < kSignBit ? -std::bit_cast<double>(kSignBit - ordinal)
                            : std::bit_cast<double>(ordinal - kSignBit);
}

// Finds order statistics to the last bit from counts alone: each round cuts the range of doubles
// that may hold each into 256 parts. A knot lies between two of them, as R's quantile() puts it.
class KnotLearner final : public Learner::VariableLearner {
 public:
  explicit KnotLearner(const Variable& variable)
      : VariableLearner(variable),
        quantiles_(expansion.inner_knots - expansion.knots.size()),
        whole_{ordinal_of(expansion.boundary ? expansion.boundary->front() : -kLargest) - 1,
               ordinal_of(expansion.boundary ? expansion.boundary->back() : kLargest)},
        brackets_(2 * (quantiles_ + 1), whole_) {
    cut();
  }

  std::vector<Query> queries() const override {
    Query query{.kind = QueryKind::kRanks};
    std::ranges::transform(cuts_, std::back_inserter(query.settings), double_at);
    return {query};
  }

  void accept(std::span<const double> sums) override {
    // The first and last bins lie beyond the boundary. Bin i of the others ends at cut i + 1.
    const std::span<const double> bins = sums.subspan(1, sums.size() - 2);
    std::vector<double> up_to(bins.size());
    std::partial_sum(bins.begin(), bins.end(), up_to.begin());
    weight_ = up_to.back();
    if (!(weight_ > 0)) {
      throw InputError(quote(learned.variable) + " has no row between its Boundary.knots");
    }
    const auto filled = [](double weight) { return weight > 0; };
    const std::size_t first = std::ranges::find_if(bins, filled) - bins.begin();
    const std::size_t last = bins.rend() - std::find_if(bins.rbegin(), bins.rend(), filled) - 1;
    const auto narrow = [&](std::size_t bracket, std::size_t bin) {
      brackets_[bracket] = {cuts_[bin], cuts_[bin + 1]};
    };
    narrow(0, first);
    narrow(1, last);
    for (std::size_t bracket = 2; bracket < brackets_.size(); ++bracket) {
      // The margin keeps the order in which weights were added from deciding a tie.
      const double rank = std::floor(position(bracket / 2)) + static_cast<double>(bracket % 2);
      const auto beyond = std::ranges::upper_bound(up_to, rank + 1e-11 * weight_);
      narrow(bracket, std::min<std::size_t>(beyond - up_to.begin(), last));
    }
    done = std::ranges::all_of(brackets_, [](Bracket b) { return b.above + 1 == b.up_to; });
    done ? place_knots() : cut();
  }

 private:
  static constexpr double kLargest = std::numeric_limits<double>::max() / 2;
  static constexpr std::uint64_t kParts = 256;

  struct Bracket {
    std::uint64_t above;
    std::uint64_t up_to;
  };

  // Of inner knot i, which counts from 1, among the rows, which count from 0.
  double position(std::size_t i) const {
    return std::max(weight_ - 1, 0.0) * static_cast<double>(i) /
           static_cast<double>(quantiles_ + 1);
  }

  void cut() {
    cuts_ = {whole_.above, whole_.up_to};
    for (const auto [above, up_to] : brackets_) {
      const std::uint64_t step = (up_to - above - 1) / kParts + 1;
      for (std::uint64_t gone = 0; gone < up_to - above; gone += step) {
        cuts_.push_back(above + gone);
      }
      cuts_.push_back(up_to);
    }
    std::ranges::sort(cuts_);
    cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());
  }

  void place_knots() {
    const auto found = [this](std::size_t bracket) { return double_at(brackets_[bracket].up_to); };
    const auto [least, most] = expansion.boundary.value_or(std::array{found(0), found(1)});
    std::vector<double>& knots = learned.knots;
    knots = {least};
    knots.insert(knots.end(), expansion.knots.begin(), expansion.knots.end());
    for (std::size_t i = 1; i <= quantiles_; ++i) {
      knots.push_back(
          std::lerp(found(2 * i), found(2 * i + 1), position(i) - std::floor(position(i))));
    }
    knots.push_back(most);
    if (knots[1] <= least || knots.end()[-2] >= most) {
      throw InputError(fmt::format(
          "{} needs its knots strictly between {} and {}, the ends of {}{}",
          quote(learned.variable), least, most, quote(expansion.argument),
          quantiles_ > 0 ? ", but too many rows lie at an end; lower df, or name the knots" : ""));
    }
  }

  std::size_t quantiles_;
  Bracket whole_;
  std::vector<Bracket> brackets_;  // The least value, the greatest, and two for each quantile.
  std::vector<std::uint64_t> cuts_;
  double weight_ = 0;
};

// The constants of a bend are the first of those of any wider bend of the same argument.
std::optional<Learned> find_learned(const Variable& variable, const std::vector<Learned>& known) {
  const bool is_bend = variable.expansion->kind == Expansion::Kind::kBend;
  const std::size_t centres = 1 + 2 * variable.expansion->degree;
  const std::string start = "bend(" + variable.expansion->argument + ",";
  for (const Learned& term : known) {
    if (term.variable == variable.name) {
      return term;
    }
    if (is_bend && term.centres.size() >= centres && term.variable.starts_with(start)) {
      Learned narrower = term;
      narrower.variable = variable.name;
      narrower.centres.resize(centres);
      return narrower;
    }
  }
  return std::nullopt;
}

}  // namespace

Learner::Learner(std::shared_ptr<const Plan> plan, const std::vector<Learned>& known)
    : plan_(std::move(plan)) {
  for (const std::size_t index : plan_->learners) {
    const Variable& variable = plan_->variables[index];
    if (variable.expansion->is_spline()) {
      learners_.push_back(std::make_unique<KnotLearner>(variable));
    } else if (variable.expansion->kind == Expansion::Kind::kBend) {
      learners_.push_back(std::make_unique<BendLearner>(variable));
    } else {
      learners_.push_back(std::make_unique<MomentLearner>(variable));
    }
    if (std::optional<Learned> found = find_learned(variable, known)) {
      learners_.back()->learned = std::move(*found);
      learners_.back()->done = true;
    }
  }
  request_.dimensions.predictors = std::max<std::size_t>(learners_.size(), 1) - 1;
  request_.centre.resize(request_.dimensions.columns());
  ask();
}

Learner::~Learner() = default;

void Learner::ask() {
  request_.queries.clear();
  reply_sizes_.assign(learners_.size(), 0);
  for (std::size_t column = 0; column < learners_.size(); ++column) {
    for (Query query :
         learners_[column]->done ? std::vector<Query>() : learners_[column]->queries()) {
      query.indices.resize(request_.dimensions.width());
      query.indices[column + 1] = 1;
      reply_sizes_[column] += reply_size(query, request_.dimensions);
      request_.queries.push_back(std::move(query));
    }
  }
}

void Learner::accept(std::span<const double> sums) {
  for (std::size_t column = 0; column < learners_.size(); ++column) {
    if (const std::size_t size = reply_sizes_[column]; size > 0) {
      learners_[column]->accept(std::exchange(sums, sums.subspan(size)).first(size));
    }
  }
  ask();
}

std::vector<Learned> Learner::learned() const {
  std::vector<Learned> all;
  all.reserve(learners_.size());
  for (const auto& learner : learners_) {
    all.push_back(learner->learned);
  }
  return all;
}

}  // namespace wmlr
