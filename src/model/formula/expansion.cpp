#include "model/formula/expansion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

bool constants_suit(const Expansion& expansion, const Learned& constants) {
  using Kind = Expansion::Kind;
  const auto& [variable, centres, scales, knots] = constants;
  const std::size_t steps =
      expansion.kind == Kind::kOrthogonal || expansion.kind == Kind::kScale ? expansion.degree : 0;
  const bool bend = expansion.kind == Kind::kBend;
  const auto finite = [](double x) { return std::isfinite(x); };
  return centres.size() == (bend ? 1 + 2 * expansion.degree : steps) &&
         std::ranges::all_of(centres, finite) &&
         scales.size() == steps + (bend || expansion.kind == Kind::kOrthogonal ? 1 : 0) &&
         std::ranges::all_of(scales, [](double b) { return b > 0 && std::isfinite(b); }) &&
         knots.size() == (expansion.is_spline() ? expansion.inner_knots + 2 : 0) &&
         std::ranges::all_of(knots, finite) && std::ranges::is_sorted(knots) &&
         (knots.empty() || (knots[0] < knots[1] && knots.end()[-2] < knots.back()));
}

// h T_j(u/h) for j = 0, 2, 3 and so on, by Chebyshev's recurrence.
class BendCurves {
 public:
  explicit BendCurves(double u) : before_(std::sqrt(4 + u * u)), curve_(u) {}

  double next() {
    if (std::exchange(is_first_, false)) {
      return before_;
    }
    before_ = std::exchange(curve_, twice_ratio_ * curve_ - before_);
    return curve_;
  }

 private:
  double before_;
  double curve_;
  double twice_ratio_ = 2 * curve_ / before_;
  bool is_first_ = true;
};

}  // namespace

double bend_curve(std::size_t j, double u) {
  BendCurves curves(u);
  for (std::size_t step = 0; step < j; ++step) {
    curves.next();
  }
  return curves.next();
}

std::size_t Expansion::width() const {
  return (kind == Kind::kNatural ? 1 : degree) + inner_knots + (intercept ? 1 : 0);
}

Expander::Expander(const Expansion& expansion, Learned learned)
    : kind_(expansion.kind), width_(expansion.width()), constants_(std::move(learned)) {
  if (!expansion.learns() && expansion.boundary) {
    constants_.knots = expansion.knots;
    constants_.knots.insert(constants_.knots.begin(), expansion.boundary->front());
    constants_.knots.push_back(expansion.boundary->back());
  } else if (expansion.centre && expansion.scale) {
    constants_.centres = {*expansion.centre};
    constants_.scales = {*expansion.scale};
  }
  if (!constants_suit(expansion, constants_)) {
    throw InputError("the schema has bad centres, scales or knots for " +
                     quote(constants_.variable));
  }
  if (expansion.is_spline()) {
    spline_.emplace(constants_.knots, expansion.degree, kind_ == Expansion::Kind::kNatural,
                    expansion.intercept);
  }
}

void Expander::expand(double x, double* out, std::size_t stride) const {
  const std::vector<double>& a = constants_.centres;
  const std::vector<double>& b = constants_.scales;
  if (spline_) {
    spline_->evaluate(x, out, stride);
  } else if (kind_ == Expansion::Kind::kScale) {
    *out = (x - a[0]) / b[0];
  } else if (kind_ == Expansion::Kind::kBend) {
    const double u = (x - a[0]) / b[0];
    BendCurves curves(u);
    for (std::size_t j = 0; j < width_; ++j) {
      out[j * stride] = curves.next() - a[1 + 2 * j] - a[2 + 2 * j] * u;
    }
  } else if (kind_ == Expansion::Kind::kPowers) {
    double power = 1;
    for (std::size_t j = 0; j < width_; ++j) {
      out[j * stride] = power *= x;
    }
  } else {
    // bⱼ₊₁ qⱼ₊₁ = (x − aⱼ) qⱼ − bⱼ qⱼ₋₁, from q₀ = 1/b₀.
    double before = 0;
    double q = 1 / b[0];
    for (std::size_t j = 0; j < width_; ++j) {
      before = std::exchange(q, ((x - a[j]) * q - b[j] * before) / b[j + 1]);
      out[j * stride] = q;
    }
  }
}

}  // namespace wmlr
