// Any family with a noise level, whose log σ at a row is that of its class plus δ = γ·u. The u are
// the row's terms of the formula for σ. The slopes γ follow the family's own parameters, and to
// every pass they are just more of those.
#pragma once

#include "base/kernels/workspace.hpp"
#include "model/families/family.hpp"

namespace wmlr {

// The inner kernel differentiates in the row's log σ, and in η in units of the row's σ. The chain
// rule turns those into derivatives in γ, and in units of the class's σ.
class SigmaFormulaKernel final : public FamilyKernel {
 public:
  // `own` counts the inner kernel's parameters, and `terms` has a line for each u.
  SigmaFormulaKernel(const FamilyKernel& inner, std::size_t own, Sheet terms, std::size_t rows,
                     Workspace& workspace);

  // Writes each row's δ, and divides the class's index by its e^δ.
  void standardise(const double* parameters, std::size_t count, double* shifts,
                   double* index) const;

  void add_log_density(const ClassRows& rows, const double* base, double* out) const override {
    inner_.add_log_density(rows, base, out);
  }
  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override;
  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override;

 private:
  // Each row's e^−δ.
  const double* precisions(const double* shifts, std::size_t count) const;

  const FamilyKernel& inner_;
  std::size_t own_;
  Sheet terms_;
  Sheet gradients_;
  Sheet curvature_;
  double* precisions_;
  double* inner_sums_;
};

}  // namespace wmlr
