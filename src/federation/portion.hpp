// A site's rows, or a subsample of them, cut into the blocks over which sums run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "design/design.hpp"
#include "federation/request.hpp"
#include "kernels/sparse.hpp"
#include "passes/block.hpp"

namespace wmlr {

class Portion {
 public:
  // `cells`, if any, are a number for each row, which follows it into a subsample.
  explicit Portion(Design design, std::vector<std::uint32_t> cells = {});

  const Design& design() const { return design_; }
  const std::vector<std::uint32_t>& cells() const { return cells_; }
  bool grouped() const { return !design_.group_starts.empty(); }

  // The cuts depend on the data alone, so the number of threads changes no bit of a sum.
  std::size_t blocks() const { return cuts_.size() - 1; }
  Block block(std::size_t index, const Request& request) const;

  // Hashes each row's values, once.
  void find_keys(std::size_t threads);

  // Finds each block's sparse columns among the predictors, once.
  void find_sparse(std::size_t predictors, std::size_t threads);

  // The units whose hash is under `fraction`. Unless rows repeat, they are the same however the
  // rows are split among sites.
  Portion subsample(double fraction, const Request& request, std::size_t threads);

 private:
  std::size_t units() const { return grouped() ? design_.group_starts.size() - 1 : design_.rows(); }
  std::size_t start_of(std::size_t unit) const {
    return grouped() ? design_.group_starts[unit] : unit;
  }

  Design design_;
  std::vector<std::uint32_t> cells_;
  std::vector<std::size_t> cuts_;  // In units.
  std::vector<std::uint32_t> keys_;
  std::vector<std::optional<SparseColumns>> sparse_;  // Per block,
  std::size_t sparse_among_ = 0;                      // among so many predictors.
};

void copy_row(const Design& from, std::size_t source, Design& to, std::size_t target);

// Copies all of `from` into `to`, from row `first` on, and extends its weights and groups.
void append_rows(const Design& from, std::size_t first, Design& to);

}  // namespace wmlr
