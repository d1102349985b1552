// One kind of sum: what its query holds, how long its reply is, and its loop over a block of rows.
#pragma once

#include <array>

#include "kernels/workspace.hpp"
#include "passes/block.hpp"
#include "passes/query.hpp"

namespace wmlr {

// The lengths of a query's forms, class_forms and scalars.
using ListSizes = std::array<std::size_t, 3>;

struct Pass {
  ListSizes (*list_sizes)(const Query&, const Shape&);
  std::size_t (*reply_size)(const Query&, const Shape&);
  void (*add_sums)(const Query&, const Block&, Workspace&, double* sums);
  bool (*needs_keys)(const Query&, bool grouped) = nullptr;  // Whether it reads Block::keys.
};

const Pass& pass_of(const Query& query);

extern const Pass kTotalsPass, kGramPass, kPartitionPass, kMixturePass, kOverlapPass, kScoresPass,
    kDiagnosticsPass, kGamePass, kPairMomentsPass;

// For a query that holds a mixture.
ListSizes mixture_lists(const Query& query, const Shape& shape);

}  // namespace wmlr
