#include "model/formula/splines.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wmlr {
namespace {

double inner(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Householder's reflection in the plane that is normal to u.
void reflect(const std::vector<double>& u, std::vector<double>& v) {
  const double step = 2 * inner(u, v) / inner(u, u);
  std::ranges::transform(v, u, v.begin(), [step](double x, double y) { return x - step * y; });
}

}  // namespace

Spline::Spline(std::span<const double> knots, std::size_t degree, bool natural, bool intercept)
    : degree_(degree), natural_(natural), knots_(degree, knots.front()) {
  knots_.insert(knots_.end(), knots.begin(), knots.end());
  knots_.insert(knots_.end(), degree, knots.back());
  const std::size_t count = knots_.size() - degree - 1;
  for (std::size_t j = intercept ? 0 : 1; j < count; ++j) {
    columns_.emplace_back(count)[j] = 1;
  }
  if (natural) {
    make_natural(count);
  }
}

// A natural spline has no curvature at either boundary. With those two conditions as the columns of
// QR, the other columns of Q span the splines that meet them. The signs are LINPACK's, as R's are.
void Spline::make_natural(std::size_t count) {
  const std::size_t skipped = count - columns_.size();
  std::vector<std::vector<double>> mirrors;
  for (const double end : {knots_.front(), knots_.back()}) {
    const Local curvature = b_splines(end, 2);
    std::vector<double> u(count);
    std::copy_n(curvature.values.begin(), degree_ + 1, &u[curvature.first]);
    std::fill_n(u.begin(), skipped, 0.0);
    for (const std::vector<double>& mirror : mirrors) {
      reflect(mirror, u);
    }
    const std::size_t pivot = skipped + mirrors.size();
    std::fill_n(u.begin(), pivot, 0.0);
    u[pivot] += (u[pivot] < 0 ? -1 : 1) * std::sqrt(inner(u, u));
    mirrors.push_back(std::move(u));
  }
  columns_.erase(columns_.begin(), columns_.begin() + 2);
  for (std::vector<double>& column : columns_) {
    reflect(mirrors[1], column);
    reflect(mirrors[0], column);
  }
}

// Cox and de Boor's recurrence raises the degree a step at a time. Each of the last `derivative`
// steps differentiates as it does so.
Spline::Local Spline::b_splines(double x, std::size_t derivative) const {
  const std::span inside = std::span(knots_).subspan(degree_ + 1, knots_.size() - 2 * degree_ - 2);
  Local local{static_cast<std::size_t>(std::ranges::upper_bound(inside, x) - inside.begin()), {1}};
  const std::size_t left = local.first + degree_;  // The knot at which x's piece begins.
  for (std::size_t degree = 1; degree <= degree_; ++degree) {
    const bool differentiate = degree + derivative > degree_;
    const auto order = static_cast<double>(degree);
    double carried = 0;
    for (std::size_t j = 0; j < degree; ++j) {
      const double low = knots_[left + j + 1 - degree];
      const double high = knots_[left + j + 1];
      const double share = local.values[j] / (high - low);
      local.values[j] = carried + share * (differentiate ? -order : high - x);
      carried = share * (differentiate ? order : x - low);
    }
    local.values[degree] = carried;
  }
  return local;
}

void Spline::evaluate(double x, double* out, std::size_t stride) const {
  const double within = natural_ ? std::clamp(x, knots_.front(), knots_.back()) : x;
  Local local = b_splines(within, 0);
  if (within != x) {
    const Local slopes = b_splines(within, 1);
    for (std::size_t j = 0; j <= degree_; ++j) {
      local.values[j] += (x - within) * slopes.values[j];
    }
  }
  for (const std::vector<double>& column : columns_) {
    *out = std::inner_product(local.values.data(), local.values.data() + degree_ + 1,
                              &column[local.first], 0.0);
    out += stride;
  }
}

}  // namespace wmlr
