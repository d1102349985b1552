#include "passes/passes.hpp"

#include "passes/published.hpp"

namespace wmlr {

void run_pass(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  workspace.reset();
  switch (query.kind) {
    case QueryKind::kTotals:
      return sum_totals(query, block, workspace, sums);
    case QueryKind::kGram:
      return sum_gram(query, block, workspace, sums);
    case QueryKind::kPartition:
      return sum_partition(query, block, workspace, sums);
    case QueryKind::kGradient:
    case QueryKind::kCritic:
    case QueryKind::kStatistics:
      return sum_mixture(query, block, workspace, sums);
    case QueryKind::kOverlap:
      return sum_overlap(query, block, workspace, sums);
    case QueryKind::kScores:
      return sum_scores(query, block, workspace, sums);
    case QueryKind::kDiagnostics:
      return sum_diagnostics(query, block, workspace, sums);
    case QueryKind::kGame:
      return published::sum_game(query, block, workspace, sums);
    case QueryKind::kPairMoments:
      return published::sum_pair_moments(query, block, workspace, sums);
  }
}

bool needs_keys(const Query& query, bool grouped) {
  return query.kind == QueryKind::kPartition || query.kind == QueryKind::kGame ||
         (grouped && query.kind == QueryKind::kCritic);
}

}  // namespace wmlr
