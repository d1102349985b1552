// Random effects whose covariance the classes share, exactly or up to a factor. The kernels of
// random effects take Λ in units of the class's σ, so classes with different σ cannot share it.
// Here a class has one more parameter, w, which comes last, and the inner kernel sees
//   ψ = u (1 + w) Λ/σ,   with a fixed unit u, and σ = 1 in a family that has none.
// The effects' covariance is then u² (1 + w)² Λ Λᵀ, and the classes can share Λ.
#pragma once

#include "base/kernels/workspace.hpp"
#include "model/families/family.hpp"

namespace wmlr {

class ScaledEffectsKernel final : public FamilyKernel {
 public:
  struct Layout {
    std::size_t own;  // The inner kernel's parameters, whose last are the entries of Λ.
    bool has_sigma;
    std::size_t effects;
    double unit;
  };

  ScaledEffectsKernel(const FamilyKernel& inner, const Layout& layout, std::size_t rows,
                      Workspace& workspace);

  // With ψ in the place of Λ. They hold until the next call of any member.
  ClassRows inner_rows(const ClassRows& rows) const;

  void add_log_density(const ClassRows& rows, const double* base, double* out) const override {
    inner_.add_log_density(inner_rows(rows), base, out);
  }
  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override;
  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override;
  void couple(const ClassRows& rows, Curvature which, Sheet vectors) const override {
    inner_.couple(inner_rows(rows), which, vectors);
  }
  void index_given_group(const ClassRows& rows, double* index) const override {
    inner_.index_given_group(inner_rows(rows), index);
  }

 private:
  double unit_in_sigmas(const ClassRows& rows) const;

  // Calls visit(a, b, ∂(inner line a)/∂(line b)) wherever that is not 0. Line 0 is that of η.
  void for_each_slope(const ClassRows& rows, const auto& visit) const;

  const FamilyKernel& inner_;
  Layout layout_;
  std::size_t first_entry_;
  double* parameters_;
  double* inner_sums_;
  Sheet gradients_;
  Sheet curvature_;
};

}  // namespace wmlr
