// A site's rows, or a subsample of them, cut into the blocks over which sums run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/design.hpp"
#include "base/kernels/sparse.hpp"
#include "engine/passes/block.hpp"
#include "engine/sites/request.hpp"

namespace wmlr {

class Portion {
 public:
  // A subsample has the `origins` of its rows.
  explicit Portion(Design design, std::vector<std::uint32_t> origins = {});

  const Design& design() const { return design_; }
  bool grouped() const { return !design_.group_starts.empty(); }

  std::size_t units() const { return grouped() ? design_.group_starts.size() - 1 : design_.rows(); }
  std::size_t unit_of(std::size_t row) const;
  double weight_of(std::size_t row) const;  // Its own, times its group's.

  // A row's place in the site's whole design.
  std::uint32_t origin_of(std::size_t row) const {
    return origins_.empty() ? static_cast<std::uint32_t>(row) : origins_[row];
  }

  // The cuts depend on the data alone, so the number of threads changes no bit of a sum.
  std::size_t blocks() const { return cuts_.size() - 1; }
  Block block(std::size_t index, const Request& request) const;
  Block unit_block(std::size_t unit, const Request& request) const {
    return block_of(unit, unit + 1, request);
  }

  // Hashes each row's values, once.
  void find_keys(std::size_t threads);

  // Finds each block's sparse columns among the predictors, once.
  void find_sparse(std::size_t predictors, std::size_t threads);

  // The units whose hash is under `fraction`. They are the same however the rows are split among
  // sites, unless equal units lie at several.
  Portion subsample(double fraction, const Request& request, std::size_t threads);

  Portion with_units(std::span<const std::size_t> units) const;

 private:
  Block block_of(std::size_t first, std::size_t last, const Request& request) const;
  std::uint64_t key_of(std::size_t unit) const;
  void tell_copies_apart();
  std::size_t start_of(std::size_t unit) const {
    return grouped() ? design_.group_starts[unit] : unit;
  }

  Design design_;
  std::vector<std::uint32_t> origins_;
  std::vector<std::size_t> cuts_;  // In units.
  std::vector<std::uint32_t> keys_;
  std::vector<std::optional<SparseColumns>> sparse_;  // Per block,
  std::size_t sparse_among_ = 0;                      // among so many predictors.
};

void copy_row(const Design& from, std::size_t source, Design& to, std::size_t target);

// Copies all of `from` into `to`, from row `first` on, and extends its weights and groups.
void append_rows(const Design& from, std::size_t first, Design& to);

}  // namespace wmlr
