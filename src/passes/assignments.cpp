// For each class: the class probabilities, summed over the units that are likeliest of that class.
#include <algorithm>

#include "kernels/linear.hpp"
#include "passes/classifier.hpp"
#include "passes/pass.hpp"

namespace wmlr {
namespace {

// Calls use(chunk, posterior, assigned) for each chunk. A unit has its weight in the line of
// `assigned` for its likeliest class, and 0 in the others.
void assign_units(const Query& query, const Block& block, Workspace& workspace, const auto& use) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  Classifier classes(query, chunk, workspace);
  const Sheet assigned = workspace.sheet(query.k, chunk.capacity());
  while (chunk.advance()) {
    classes.classify();
    const Sheet posterior = classes.posterior();
    for (std::size_t j = 0; j < query.k; ++j) {
      std::fill_n(assigned[j], chunk.covariates().count, 0.0);
    }
    for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
      std::size_t likeliest = 0;
      for (std::size_t j = 1; j < query.k; ++j) {
        likeliest = posterior[j][unit] > posterior[likeliest][unit] ? j : likeliest;
      }
      assigned[likeliest][unit] = chunk.unit_weights()[unit];
    }
    use(chunk, posterior, assigned);
  }
}

void sum_assignments(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  assign_units(query, block, workspace, [&](const Chunk& chunk, Sheet posterior, Sheet assigned) {
    for (std::size_t entry = 0; entry < query.k * query.k; ++entry) {
      sums[entry] +=
          dot(assigned[entry / query.k], posterior[entry % query.k], chunk.covariates().count);
    }
  });
}

// The sums of a class with one group are that group's own, so their support counts units.
void support_of_assignments(const Query& query, const Block& block, Workspace& workspace,
                            const TakeWeights& take) {
  assign_units(query, block, workspace, [&](const Chunk& chunk, Sheet /*all*/, Sheet assigned) {
    double* of_first_rows = workspace.zeros(chunk.capacity());
    for (std::size_t j = 0; j < query.k; ++j) {
      for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
        of_first_rows[chunk.rows_of(unit).first] = assigned[j][unit];
      }
      take(j, chunk, of_first_rows);
    }
  });
}

}  // namespace

const Pass kAssignmentsPass = {
    mixture_lists,   [](const Query& query, const Shape&) { return query.k * query.k; },
    sum_assignments, support_of_assignments,
    nullptr,         false};

}  // namespace wmlr
