// Any family, with formulas for some of its own parameters. The link of such a parameter at a row
// is that of its class plus δ = γ·u, where the u are the row's terms of its formula. The slopes γ
// follow the family's own parameters, and to every pass they are just more of those.
#pragma once

#include "base/kernels/workspace.hpp"
#include "model/families/family.hpp"

namespace wmlr {

// The inner kernel differentiates in the row's links, and in η in units of the row's σ. The chain
// rule turns those into derivatives in γ, and in units of the class's σ.
class ParameterFormulaKernel final : public FamilyKernel {
 public:
  // `terms` has a line for each u, and `owners` says which of the family's parameters each is of.
  ParameterFormulaKernel(const FamilyKernel& inner, const Family& family,
                         std::span<const std::size_t> owners, Sheet terms, std::size_t classes,
                         std::size_t rows, Workspace& workspace);

  // Finds each row's δ for class j, and divides the class's index by the e^δ of any σ.
  void find_shifts(std::size_t j, const double* parameters, std::size_t count, double* index) const;

  // Gives the rows of class j those shifts.
  void attach_shifts(std::size_t j, ClassRows& rows) const;

  void add_log_density(const ClassRows& rows, const double* base, double* out) const override {
    inner_.add_log_density(rows, base, out);
  }
  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override;
  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override;

 private:
  bool scales_rows() const { return family_.traits.has_sigma && shifts_[0].lines > 0; }
  std::pair<double, double> shift_bounds(std::size_t a, const double* parameters) const;
  void differentiate_in_links(const ClassRows& rows, Sheet gradients, Sheet curvature) const;

  // Each row's e^−δ.
  const double* precisions(const double* shifts, std::size_t count) const;

  const FamilyKernel& inner_;
  const Family& family_;
  std::size_t own_;
  std::span<const std::size_t> owners_;
  Sheet terms_;
  std::array<Sheet, kMostFormulas> shifts_;  // Of each parameter with a formula: a line per class.
  Sheet gradients_;
  Sheet curvature_;
  double* precisions_;
  double* inner_sums_;
};

}  // namespace wmlr
