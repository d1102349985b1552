// The class probabilities of a chunk's units under a query's mixture.
#pragma once

#include "kernels/sheet.hpp"
#include "kernels/workspace.hpp"
#include "passes/block.hpp"
#include "passes/query.hpp"

namespace wmlr {

class Classifier {
 public:
  Classifier(const Query& query, const Chunk& chunk, Workspace& workspace);

  // Fills the sheets for the chunk as it now stands, and returns its log-likelihood.
  double classify();

  // Class j on the chunk as it now stands, for the family's kernel.
  ClassRows rows_of(std::size_t j) const;
  const FamilyKernel& kernel() const { return kernel_; }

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
  void find_indices();
  void find_priors();
  void score_groups();

  const Query& query_;
  const FamilyKernel& kernel_;
  const Chunk& chunk_;
  Sheet values_;
  Sheet class_values_;
  Sheet prior_;
  Sheet posterior_;
  Sheet row_posterior_;
  double* log_totals_;
  bool priors_known_ = false;
};

}  // namespace wmlr
