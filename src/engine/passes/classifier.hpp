// The class probabilities of a chunk's units under a query's mixture.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/kernels/sheet.hpp"
#include "base/kernels/workspace.hpp"
#include "engine/passes/block.hpp"
#include "engine/passes/query.hpp"
#include "model/families/integrated.hpp"
#include "model/families/parameter_formula.hpp"
#include "model/families/recorded.hpp"
#include "model/families/scaled_effects.hpp"

namespace wmlr {

class Classifier {
 public:
  Classifier(const Query& query, const Chunk& chunk, Workspace& workspace);
  Classifier(const Classifier&) = delete;
  Classifier& operator=(const Classifier&) = delete;
  ~Classifier() = default;

  // Fills the sheets for the chunk as it now stands, and returns its log-likelihood.
  double classify();
  // The same, but it stops at each unit's log prior plus its log density, in each class.
  Sheet find_log_joints();

  // Class j on the chunk as it now stands, for the family's kernel.
  ClassRows rows_of(std::size_t j) const;
  // The same, with the index that is left given each row's group, which it writes to `index`.
  // With a uniform number for each group, any effects that need quadrature are drawn given its
  // rows.
  ClassRows rows_given_group(std::size_t j, double* index, const double* uniforms = nullptr) const;
  const FamilyKernel& kernel() const { return *kernel_; }
  const RecordedLaw& law() const { return law_; }

  // Calls use(row, y) with a response drawn from class j for each row of a classified unit.
  void draw(std::size_t j, std::size_t unit, Random& random,
            const std::function<void(std::size_t row, double y)>& use) const;

  // Turns each class's log density at the rows into posteriors, and returns the log-likelihood.
  // The rows may be the model's own draws. `per_row` is scratch, with a line for each class.
  template <typename RowsOf>
  double weigh_classes(const RowsOf& rows, Sheet per_row, Sheet posterior) {
    for (std::size_t j = 0; j < query_.regressions(); ++j) {
      add_log_densities(j, rows(j), per_row[j], posterior[j]);
    }
    return normalise(rows(0), posterior);
  }

  // Per row.
  Sheet index() const { return values_.part(0, query_.k); }
  Sheet mean_tilt() const { return values_.part(query_.k, query_.k); }
  Sheet row_posterior() const { return row_posterior_; }

  // Per unit.
  Sheet log_prior() const { return class_values_.part(0, query_.k); }
  Sheet class_tilt() const { return class_values_.part(query_.k, query_.k); }
  Sheet prior() const { return prior_; }
  Sheet posterior() const { return posterior_; }

 private:
  void find_laws();
  void find_indices();
  void find_priors();
  void find_effects();
  void find_shifts();
  void add_log_densities(std::size_t j, const ClassRows& rows, double* densities,
                         double* log_joints) const;
  void apply_certainties(const ClassRows& rows, Sheet log_joints) const;
  double normalise(const ClassRows& rows, Sheet log_joints);

  const Query& query_;
  RecordedLaw law_;
  const Chunk& chunk_;
  Sheet values_;
  Sheet class_values_;
  Sheet prior_;
  Sheet posterior_;
  Sheet row_posterior_;
  double* log_totals_;
  Sheet effects_;
  Sheet parameter_terms_;
  std::optional<IntervalKernel> intervals_;
  std::optional<ParameterFormulaKernel> formulas_;
  std::optional<IntegratedKernel> integrated_;
  std::optional<ScaledEffectsKernel> scaled_effects_;
  const FamilyKernel* kernel_;  // The family's, or the outermost of those that wrap it.
  std::vector<std::size_t> group_starts_;
  std::vector<double> times_;
  bool priors_known_ = false;
};

}  // namespace wmlr
