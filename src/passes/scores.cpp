// The middle of the sandwich: Σ weight × s sᵀ, where a unit's score s is w_j u_j − (0, 0, π_j c)
// for each class j in turn. A survey weight repeats no unit, so kSurveyScores squares it.
#include "passes/pass.hpp"
#include "passes/unit_scores.hpp"

namespace wmlr {
namespace {

void sum_scores(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const std::size_t width = score_width(query, block.shape);
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  Classifier classes(query, chunk, workspace);
  const RowDerivatives derivatives(query, chunk, workspace);
  GramPanel panel(query.k * width, workspace, block.sparse);
  while (chunk.advance()) {
    classes.classify();
    derivatives.find(classes);
    const auto share = [&](std::size_t unit) {
      return query.kind == QueryKind::kSurveyScores ? chunk.unit_weights()[unit] : 1;
    };
    for_each_batch(chunk, panel, 0, share, [&](const Picked& picked) {
      Picked member = picked;
      Picked surprise = picked;
      for (std::size_t j = 0; j < query.k; ++j) {
        for (std::size_t i = 0; i < picked.units.size(); ++i) {
          const double w = classes.posterior()[j][picked.units[i]];
          member.factors[i] = picked.factors[i] * w;
          surprise.factors[i] = picked.factors[i] * (w - classes.prior()[j][picked.units[i]]);
        }
        write_scores(chunk, derivatives.scores(j), member, panel, j * width);
        write_covariates(chunk, surprise, panel, (j + 1) * width);
      }
      panel.add_vectors(picked.units.size(), sums);
    });
  }
}

}  // namespace

const Pass kScoresPass = {mixture_lists,
                          [](const Query& query, const Shape& shape) {
                            return triangle(query.k * score_width(query, shape));
                          },
                          sum_scores, support_of_classes};

}  // namespace wmlr
