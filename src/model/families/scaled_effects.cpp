#include "model/families/scaled_effects.hpp"

#include <algorithm>
#include <cmath>

#include "base/kernels/linear.hpp"

namespace wmlr {

ScaledEffectsKernel::ScaledEffectsKernel(const FamilyKernel& inner, const Layout& layout,
                                         std::size_t rows, Workspace& workspace)
    : inner_(inner),
      layout_(layout),
      first_entry_(layout.own - triangle(layout.effects)),
      parameters_(workspace.take(layout.own)),
      inner_sums_(workspace.take(GradientSums::size(layout.own))),
      gradients_(workspace.sheet(1 + layout.own, rows)),
      curvature_(workspace.sheet(triangle(1 + layout.own), rows)) {}

double ScaledEffectsKernel::unit_in_sigmas(const ClassRows& rows) const {
  return layout_.unit * (layout_.has_sigma ? std::exp(-rows.parameters[0]) : 1);
}

ClassRows ScaledEffectsKernel::inner_rows(const ClassRows& rows) const {
  const double factor = unit_in_sigmas(rows) * (1 + rows.parameters[layout_.own]);
  for (std::size_t a = 0; a < layout_.own; ++a) {
    parameters_[a] = rows.parameters[a] * (a < first_entry_ ? 1 : factor);
  }
  ClassRows inner = rows;
  inner.parameters = parameters_;
  return inner;
}

void ScaledEffectsKernel::for_each_slope(const ClassRows& rows, const auto& visit) const {
  const double unit = unit_in_sigmas(rows);
  const double factor = unit * (1 + rows.parameters[layout_.own]);
  for (std::size_t a = 0; a <= layout_.own; ++a) {
    visit(a, a, a > first_entry_ ? factor : 1);
    if (a > first_entry_) {
      visit(a, layout_.own + 1, unit * rows.parameters[a - 1]);
    }
    if (a > first_entry_ && layout_.has_sigma) {
      visit(a, 1, -factor * rows.parameters[a - 1]);
    }
  }
}

// log σ has less information where the effects do not grow with it, so a step keeps the inner one.
void ScaledEffectsKernel::weigh_gradients(const ClassRows& rows, const double* weights,
                                          const double* posterior, double* loading,
                                          double* information, double* sums) const {
  constexpr double kLeastInformation = 1e-9;  // Of a row, on Λ or w where the other is 0.
  std::fill_n(inner_sums_, GradientSums::size(layout_.own), 0.0);
  inner_.weigh_gradients(inner_rows(rows), weights, posterior, loading, information, inner_sums_);
  const double mass = inner_sums_[GradientSums::kMass];
  sums[GradientSums::kMass] += mass;
  for_each_slope(rows, [&](std::size_t a, std::size_t b, double slope) {
    if (b >= a) {
      sums[GradientSums::kInformation + b] +=
          slope * slope * inner_sums_[GradientSums::kInformation + a] +
          (a > first_entry_ ? kLeastInformation * mass : 0);
    }
    if (a > 0) {
      sums[GradientSums::gradients(layout_.own + 1) + b - 1] +=
          slope * inner_sums_[GradientSums::gradients(layout_.own) + a - 1];
    }
  });
}

// The chain rule. The second derivative of ψ in log σ and any parameter is minus the first in that
// parameter, and the only other is that in Λ and w.
void ScaledEffectsKernel::differentiate(const ClassRows& rows, Sheet gradients,
                                        Sheet curvature) const {
  inner_.differentiate(inner_rows(rows), gradients_, curvature_);
  gradients.clear(rows.count);
  curvature.clear(rows.count);
  for_each_slope(rows, [&](std::size_t a, std::size_t b, double slope) {
    add_multiple(slope, gradients_[a], rows.count, gradients[b]);
    for_each_slope(rows, [&](std::size_t other_a, std::size_t other_b, double other_slope) {
      if (other_b <= b) {
        add_multiple(slope * other_slope,
                     curvature_[triangle(std::max(a, other_a)) + std::min(a, other_a)], rows.count,
                     curvature[triangle(b) + other_b]);
      }
    });
    if (a > first_entry_ && layout_.has_sigma) {
      add_multiple(slope, gradients_[a], rows.count, curvature[triangle(b) + 1]);
    }
    if (a > first_entry_ && b == a) {
      add_multiple(-unit_in_sigmas(rows), gradients_[a], rows.count,
                   curvature[triangle(layout_.own + 1) + a]);
    }
  });
}

}  // namespace wmlr
