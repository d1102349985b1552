// For each class: the class probabilities, summed over the units that are likeliest of that class.
#include <utility>

#include "engine/passes/classifier.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {
namespace {

// `posterior` has a line for each class.
std::size_t likeliest_class(Sheet posterior, std::size_t place) {
  std::size_t likeliest = 0;
  for (std::size_t j = 1; j < posterior.lines; ++j) {
    likeliest = posterior[j][place] > posterior[likeliest][place] ? j : likeliest;
  }
  return likeliest;
}

void sum_assignments(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  Classifier classes(query, chunk, workspace);
  while (chunk.advance()) {
    classes.classify();
    for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
      double* line = sums + likeliest_class(classes.posterior(), unit) * query.k;
      for (std::size_t j = 0; j < query.k; ++j) {
        line[j] += chunk.unit_weights()[unit] * classes.posterior()[j][unit];
      }
    }
  }
}

// Class j's probability, in the rows that are likeliest of another class or of the same.
WeighRows probability_among(std::size_t assigned, std::size_t j) {
  return [=](const RowFacts& rows, double* weights) {
    const Sheet posterior = rows.classes->row_posterior();
    for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
      weights[row] = likeliest_class(posterior, row) == assigned ? posterior[j][row] : 0;
    }
  };
}

// Where one person makes up most of another class's probability, it counts for their own class.
Disclosure disclosure_of_assignments(const Query& query, const Dimensions& /*dimensions*/) {
  Disclosure disclosure{.classifies = true};
  for (std::size_t assigned = 0; assigned < query.k; ++assigned) {
    for (std::size_t j = 0; j < query.k; ++j) {
      Weighting& weighting =
          disclosure.weightings.emplace_back(Weighting{.weigh = probability_among(assigned, j)});
      if (j == assigned) {
        weighting.kind = Weighting::Kind::kMembership;
      } else {
        weighting.erase = [line = assigned * query.k, assigned, j](std::span<double> sums) {
          sums[line + assigned] += std::exchange(sums[line + j], 0.0);
        };
      }
    }
  }
  return disclosure;
}

}  // namespace

const Pass kAssignmentsPass = {
    mixture_lists, [](const Query& query, const Dimensions&) { return query.k * query.k; },
    sum_assignments, disclosure_of_assignments};

}  // namespace wmlr
