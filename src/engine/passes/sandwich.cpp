// The middle of the sandwich: Σ weight × s sᵀ, where a unit's gradient s is w_j u_j − (0, 0, π_j c)
// for each class j in turn. A survey weight repeats no unit, so kSurveySandwich squares it.
// s sᵀ is a part that is linear in the w_j, less the overlap of the classes. So adding an overlap
// leaves it out.
#include <cmath>

#include "engine/passes/overlap.hpp"
#include "engine/passes/pass.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {
namespace {

void sum_sandwich(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const std::size_t width = gradient_width(query, block.dimensions);
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  Classifier classes(query, chunk, workspace);
  const RowDerivatives derivatives(query, chunk, workspace);
  GramPanel panel(query.k * width, workspace, block.sparse);
  Overlap overlap(query, block, workspace);
  while (chunk.advance()) {
    classes.classify();
    derivatives.find(classes);
    const auto share = [&](std::size_t unit) {
      return query.kind == QueryKind::kSurveySandwich ? chunk.unit_weights()[unit] : 1;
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
        write_gradients(chunk, derivatives.gradients(j), member, panel, j * width);
        write_covariates(chunk, surprise, panel, (j + 1) * width);
      }
      panel.add_vectors(picked.units.size(), sums);
    });
    for (std::size_t j = 0; j < query.k; ++j) {
      for (std::size_t l = 0; l < j; ++l) {
        const auto doubt = [&](std::size_t unit) {
          return share(unit) * classes.posterior()[j][unit] * classes.posterior()[l][unit];
        };
        if (query.leaves_out_overlap(pair_index(j, l))) {
          overlap.add(chunk, derivatives, j, l, doubt, 0, 1, sums);
        }
      }
    }
  }
}

// A unit adds w_j × its weight × the square of its gradient. These are the square roots, by row.
WeighRows root_of_gradient(std::size_t j, std::size_t line) {
  return [=](const RowFacts& rows, double* weights) {
    const Chunk& chunk = rows.chunk;
    for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
      const double weight = chunk.unit_weights()[unit];
      const double root = std::sqrt(rows.classes->posterior()[j][unit] * weight *
                                    (rows.query.kind == QueryKind::kSurveySandwich ? weight : 1));
      const auto [begin, end] = chunk.rows_of(unit);
      for (std::size_t row = begin; row < end; ++row) {
        weights[row] = root * (chunk.grouped() ? chunk.weights_in_group()[row] : 1) *
                       rows.derivatives->gradients(j)[line][row];
      }
    }
  };
}

Disclosure disclosure_of_sandwich(const Query& query, const Dimensions& dimensions) {
  Disclosure disclosure = disclosure_of_classes(query, Moments::kSecond);
  for (std::size_t j = 0; j < query.regressions(); ++j) {
    for (std::size_t line = 0; line <= query.own_parameters(); ++line) {
      using enum Weighting::Reach;
      const bool has_terms = line == 1 && query.sigma_slopes > 0;
      disclosure.weightings.push_back({Weighting::Kind::kSquare,
                                       line == 0   ? kProducts
                                       : has_terms ? kTerms
                                                   : kAlone,
                                       root_of_gradient(j, line)});
      disclosure.weightings.back().line =
          j * gradient_width(query, dimensions) + (line == 0 ? 0 : dimensions.predictors + line);
    }
  }
  add_overlaps(query, {0, 0}, disclosure);  // No sum is of the terms alone.
  return disclosure;
}

}  // namespace

const Pass kSandwichPass = {mixture_lists,
                            [](const Query& query, const Dimensions& dimensions) {
                              return triangle(query.k * gradient_width(query, dimensions));
                            },
                            sum_sandwich, disclosure_of_sandwich};

}  // namespace wmlr
