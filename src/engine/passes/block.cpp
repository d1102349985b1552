#include "engine/passes/block.hpp"

#include <algorithm>
#include <bit>

#include "base/kernels/linear.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMostTiles = 8;
constexpr std::size_t kShortChunkColumns = 32;  // Tiles × columns: 16 KB.

std::size_t tile_start(std::size_t row) { return row / kTileRows * kTileRows; }

std::size_t chunk_capacity(const Block& block, Chunk::Length length) {
  const std::size_t whole = round_up(block.end, kTileRows) - tile_start(block.begin);
  if (!block.group_starts.empty() || block.sparse != nullptr) {
    return whole;
  }
  const std::size_t tiles =
      length == Chunk::Length::kLong
          ? kMostTiles
          : std::clamp<std::size_t>(kShortChunkColumns / block.dimensions.columns(), 1,
                                    kMostTiles / 2);
  return std::min(whole, tiles * kTileRows);
}

}  // namespace

void hash_columns(const double* cells, std::size_t columns, TileHashes& hashes) {
  for (std::size_t column = 0; column < columns; ++column, cells += kTileRows) {
    for (std::size_t row = 0; row < kTileRows; ++row) {
      const auto bits = std::bit_cast<std::uint64_t>(cells[row] + 0.0);  // −0 + 0 is +0.
      hashes[row] = (std::rotl(hashes[row], 29) ^ bits) * 0x9E3779B97F4A7C15ULL;
    }
  }
}

Chunk::Chunk(const Block& block, Length length, Workspace& workspace)
    : block_(block),
      capacity_(chunk_capacity(block, length)),
      first_row_(tile_start(block.begin)),
      weights_in_group_(workspace.take(capacity_)),
      weights_(block.group_weights != nullptr ? workspace.take(capacity_) : weights_in_group_) {
  if (grouped()) {
    gather_groups(workspace);
  }
}

void Chunk::gather_groups(Workspace& workspace) {
  const std::size_t columns = dimensions().covariates;
  const std::size_t padded = round_up(units(), kTileRows);
  group_weights_ = workspace.zeros(padded);
  for (std::size_t group = 0; group < units(); ++group) {
    group_weights_[group] = block_.group_weights != nullptr ? block_.group_weights[group] : 1;
  }
  double* cells = workspace.zeros(padded * columns);
  covariates_ = {cells, block_.centre + dimensions().predictors, columns, columns * kTileRows,
                 padded};
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t group = 0; group < units(); ++group) {
      cells[covariates_.at(group, column) - cells] =
          block_.design->at(block_.group_starts[group], dimensions().predictors + column);
    }
  }
}

bool Chunk::advance() {
  first_row_ += rows_.count;
  if (first_row_ >= block_.end) {
    return false;
  }
  const Design& design = *block_.design;
  const std::size_t count = std::min(capacity_, round_up(block_.end, kTileRows) - first_row_);
  const std::size_t tile = first_row_ / kTileRows;
  const std::size_t tiles = count / kTileRows;
  if (block_.sparse == nullptr) {
    ahead_ = {design.tile(tile + tiles), design.tile(std::min(tile + 2 * tiles, design.tiles()))};
  }
  rows_ = {design.tile(tile), block_.centre, design.columns(), design.columns() * kTileRows, count,
           &ahead_,           block_.sparse};
  terms_ = rows_;
  terms_.columns = dimensions().predictors;
  if (!grouped()) {
    covariates_ = rows_.only(dimensions().predictors, dimensions().covariates);
  }

  const std::size_t from = std::max(block_.begin, first_row_) - first_row_;
  const std::size_t to = std::min(block_.end - first_row_, count);
  const bool ones = design.weights.empty() && from == 0 && to == count;
  if (!ones || !weights_are_ones_) {
    std::fill_n(weights_in_group_, count, 0.0);
    for (std::size_t row = from; row < to; ++row) {
      weights_in_group_[row] = design.weights.empty() ? 1 : design.weights[first_row_ + row];
    }
  }
  weights_are_ones_ = ones;
  if (weights_ != weights_in_group_) {
    spread(group_weights_, weights_);
    multiply(weights_, weights_in_group_, count, weights_);
  }
  const bool weighted = !design.weights.empty() || weights_ != weights_in_group_;
  least_weight_ =
      weighted ? std::min(least_weight_, *std::min_element(weights_ + from, weights_ + to)) : 1;
  return true;
}

std::uint64_t Chunk::key_of(std::size_t unit) const {
  const auto [begin, end] = rows_of(unit);
  std::uint64_t key = 0;
  for (std::size_t row = begin; row < end; ++row) {
    key += block_.keys[first_row_ + row];
  }
  return key;
}

void Chunk::spread(const double* per_group, double* per_row) const {
  std::fill_n(per_row, rows_.count, 0.0);
  for (std::size_t group = 0; group < units(); ++group) {
    const auto [begin, end] = rows_of(group);
    std::fill(per_row + begin, per_row + end, per_group[group]);
  }
}

}  // namespace wmlr
