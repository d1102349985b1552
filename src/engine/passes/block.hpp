// A fixed run of rows, and the walk over it in pieces that stay in the cache.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "base/design.hpp"
#include "base/kernels/sheet.hpp"
#include "base/kernels/workspace.hpp"
#include "base/random.hpp"
#include "engine/passes/query.hpp"

namespace wmlr {

// Rows begin to end of a design. Groups are whole within it.
struct Block {
  const Design* design = nullptr;
  Dimensions dimensions;
  const double* centre = nullptr;
  const std::uint32_t* keys = nullptr;  // A hash of each row's values, if the query needs_keys.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::span<const std::size_t> group_starts;  // From begin to end, or empty.
  const double* group_weights = nullptr;      // Of those groups, if they have any.
  const SparseColumns* sparse = nullptr;      // Among the predictors, if any are.

  // In a part of a joint query, whose block begins at row 0. Each has a line for each class.
  Sheet evidence = {};     // Stands in for each unit's log density.
  Sheet prior_shift = {};  // Is added to each unit's log prior.
};

using TileHashes = std::array<std::uint64_t, kTileRows>;

// Mixes adjacent columns of one tile into each row's hash. Scramble a hash before its use.
void hash_columns(const double* cells, std::size_t columns, TileHashes& hashes);

// Uniform on [0, 1), and the same for the same values at any site.
inline double hashed_uniform(std::uint64_t key, std::uint64_t salt) {
  return static_cast<double>(scramble(scramble(salt) + key) >> 11U) * 0x1p-53;
}

// Whole tiles of a block. The rows in them that lie outside the block have weight 0.
class Chunk {
 public:
  // Second moments want long runs; all else wants a run that fits the first-level cache.
  enum class Length : std::uint8_t { kShort, kLong };

  // Before the first chunk. A block with groups or sparse columns is one chunk.
  Chunk(const Block& block, Length length, Workspace& workspace);
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;
  ~Chunk() = default;

  bool advance();

  const Block& block() const { return block_; }
  const Dimensions& dimensions() const { return block_.dimensions; }
  std::size_t capacity() const { return capacity_; }  // The most rows or units in any chunk.
  std::size_t first_row() const { return first_row_; }

  const Rows& rows() const { return rows_; }
  const Rows& terms() const { return terms_; }
  const double* weights() const { return weights_; }  // A row's own, times its group's.
  const double* weights_in_group() const { return weights_in_group_; }  // Its own alone.

  double least_weight() const { return least_weight_; }  // Of the rows in the block so far.

  bool grouped() const { return !block_.group_starts.empty(); }
  std::size_t units() const { return grouped() ? block_.group_starts.size() - 1 : rows_.count; }
  const Rows& covariates() const { return covariates_; }  // One row per unit, padded to a tile.
  const double* unit_weights() const { return grouped() ? group_weights_ : weights_; }

  std::pair<std::size_t, std::size_t> rows_of(std::size_t unit) const {
    if (!grouped()) {
      return {unit, unit + 1};
    }
    return {block_.group_starts[unit] - first_row_, block_.group_starts[unit + 1] - first_row_};
  }

  // For a unit of positive weight.
  std::uint64_t key_of(std::size_t unit) const;

  // Copies one number per group to each of its rows. The other rows get 0.
  void spread(const double* per_group, double* per_row) const;

 private:
  void gather_groups(Workspace& workspace);

  const Block& block_;
  std::size_t capacity_;
  std::size_t first_row_;
  Lookahead ahead_;
  Rows rows_;
  Rows terms_;
  Rows covariates_;
  double* weights_in_group_;
  double* weights_;
  double* group_weights_ = nullptr;
  double least_weight_ = HUGE_VAL;
  bool weights_are_ones_ = false;
};

}  // namespace wmlr
