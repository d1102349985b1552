// Random effects around any kernel, by adaptive quadrature (Pinheiro and Bates 1995).
//
// A group's likelihood is the mean over its effects e of Π f(y | η + z·Λ e). The nodes of that mean
// are as classes of the group, each with its share of the posterior. So the gradient is the mean of
// the gradients at the nodes, and the curvature is the mean of theirs less the variance of those
// gradients (Louis 1982). What belongs to the whole group is put in its first row.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "base/kernels/workspace.hpp"
#include "model/families/effects.hpp"

namespace wmlr {

class IntegratedKernel final : public FamilyKernel {
 public:
  struct Layout {
    std::size_t own;  // The inner kernel's parameters, which those of Λ follow.
    bool has_sigma;
    std::size_t effects;
    Quadrature rule;
  };

  IntegratedKernel(const FamilyKernel& inner, const Layout& layout, std::size_t rows,
                   Workspace& workspace);

  // The posterior that add_log_density() finds serves the other calls on the same index, until
  // this.
  void forget() const { posteriors_.clear(); }

  void add_log_density(const ClassRows& rows, const double* base, double* out) const override;
  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override;
  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override;
  void couple(const ClassRows& rows, Curvature which, Sheet vectors) const override;
  void index_given_group(const ClassRows& rows, double* index) const override;

 private:
  // Of one class's effects, in each group.
  struct Posterior {
    const double* index = nullptr;
    std::vector<ModeSearch> modes = {};
    std::vector<double> log_densities = {};
    std::vector<double> shares = {};       // For each node, a run of the groups.
    std::vector<double> information = {};  // Of each row, as the last weigh_gradients() assumed.
  };

  Posterior& posterior_of(const ClassRows& rows, bool afresh = false) const;
  void find_loadings(const ClassRows& rows) const;
  void find_modes(const ClassRows& rows, std::vector<ModeSearch>& modes) const;
  void place_nodes(const ClassRows& rows, const std::vector<ModeSearch>& modes) const;
  const double* log_densities_at(const ClassRows& moved) const;
  ClassRows shifted(const ClassRows& rows) const;  // By shifts_.
  ClassRows at_node(const ClassRows& rows, const EffectVector& x) const;
  EffectPosterior<> as_if_normal(const ClassRows& rows, const Posterior& posterior,
                                 std::size_t group) const;
  void add_node(const ClassRows& rows, std::size_t group, const EffectVector& e, double share,
                Sheet gradients, Sheet curvature) const;

  const FamilyKernel& inner_;
  Layout layout_;
  std::span<const QuadratureNode> nodes_;
  Sheet loadings_;  // Z Λ
  Sheet places_;    // Each row's shift at the mode, and then along each axis of the nodes.
  Sheet gradients_;
  Sheet curvature_;
  Sheet moments_;  // The mean of x times the gradient in η.
  Sheet scratch_;
  double* shifts_;     // z·Λ e
  double* per_shift_;  // The change in a row's index.
  double* index_;
  double* inner_sums_;
  mutable std::deque<Posterior> posteriors_;
};

}  // namespace wmlr
