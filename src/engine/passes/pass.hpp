// One kind of sum: what its query holds, how long its reply is, its loop over a block of rows, and
// what its sums disclose of each row.
#pragma once

#include <array>

#include "base/kernels/workspace.hpp"
#include "engine/passes/block.hpp"
#include "engine/passes/disclosure.hpp"
#include "engine/passes/query.hpp"

namespace wmlr {

// The lengths of a query's indices, log_priors, parameters and settings.
using ListSizes = std::array<std::size_t, 4>;

struct Pass {
  ListSizes (*list_sizes)(const Query&, const Dimensions&);
  std::size_t (*reply_size)(const Query&, const Dimensions&);
  void (*add_sums)(const Query&, const Block&, Workspace&, double* sums);
  Disclosure (*disclosure)(const Query&,
                           const Dimensions&);  // Null if the sums can show any one row.
  bool (*needs_keys)(const Query&, bool grouped) = nullptr;  // Whether it reads Block::keys.
};

const Pass& pass_of(const Query& query);

extern const Pass kTransportPass, kDualPass, kAssignmentsPass, kSquaresPass;
extern const Pass kTotalsPass, kGramPass, kValuesPass, kLevelsPass, kMixturePass, kInformationPass,
    kSandwichPass, kDiagnosticsPass, kGamePass, kPairMomentsPass, kMisfitPass, kSlicesPass;

// For a query that holds a mixture.
ListSizes mixture_lists(const Query& query, const Dimensions& dimensions);

}  // namespace wmlr
