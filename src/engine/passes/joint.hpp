// The sums of a model with several responses.
//
// Within a class the responses are independent, so they meet only in the posterior of each unit.
// Given that, every pass serves one response as it would serve a model of that response alone. So a
// joint query is a list of ordinary queries, its parts, and each runs on a copy of just the rows
// that have its response. The first part is of the classes themselves, and has every row. A list of
// one part is that part alone, as set-up needs.
//
// The reply is the parts' replies, end to end. Standard errors are the exception, since they
// multiply the gradients of different responses: see joint_information.hpp.
//
// A check draws one response given others. Its first part is then that response, with the class
// covariates, and the other parts only move each unit's priors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/design.hpp"
#include "engine/passes/block.hpp"
#include "engine/passes/classifier.hpp"
#include "engine/passes/pass.hpp"
#include "engine/passes/query.hpp"

namespace wmlr {

// The rows of a block that have one part's response, as a block of their own.
struct PartRows {
  Query query;
  Design design;
  Block block;
  std::vector<double> centre;
  std::vector<std::uint32_t> keys;
  std::vector<std::size_t> rows;   // Each one's place in the site's design.
  std::vector<std::size_t> units;  // Each unit's place among those of the whole block.
  double* cells = nullptr;         // Of the design.

  double* cell(std::size_t row, std::size_t column) const {
    return cells + (row / kTileRows * design.columns() + column) * kTileRows + row % kTileRows;
  }
};

// One entry for each part. Each block has the evidence of all the responses.
std::vector<PartRows> split_into_parts(const Query& query, const Block& block,
                                       Workspace& workspace);

// Finds that evidence anew, from the responses as the parts now hold them.
void share_evidence(std::span<PartRows> parts, const Block& block, Workspace& workspace);

// Calls visit(chunk, classes, units) for each chunk of the part, before it is classified. `units`
// are the places of the chunk's units in the whole block.
void for_each_chunk_of(const PartRows& part, Workspace& workspace, const auto& visit) {
  if (part.rows.empty()) {
    return;
  }
  Chunk chunk(part.block, Chunk::Length::kLong, workspace);
  Classifier classes(part.query, chunk, workspace);
  while (chunk.advance()) {
    const std::span rest = std::span(part.units).subspan(chunk.grouped() ? 0 : chunk.first_row());
    visit(chunk, classes, rest.first(std::min(rest.size(), chunk.units())));
  }
}

// The rows of a chunk as it now stands.
Block rows_in(const Chunk& chunk);

// The Disclosure of each part that has sums, with its weights given to the rows of the whole.
Disclosure disclosure_of_parts(const Query& query);

// A query of all these parts.
Query joint_query(std::vector<Query> parts);

// Where each part's sums lie in the reply. Those that are of the classes alone have one entry.
std::vector<Entries> entries_of_parts(const Query& query);

bool well_formed_parts(const Query& query, const Dimensions& dimensions);

// Whether the query is one that a fit or a guarded check asks of a design with these parts, which
// may be none. A Disclosure holds only for those.
bool is_asked_by_studies(const Query& query, std::span<const PartColumns> parts);

extern const Pass kJointPass;

}  // namespace wmlr
