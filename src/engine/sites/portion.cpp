#include "engine/sites/portion.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/parallel.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kBlockRows = 2048;
constexpr std::size_t kTilesPerTask = 64;

}  // namespace

void copy_row(const Design& from, std::size_t source, Design& to, std::size_t target) {
  for (std::size_t column = 0; column < from.columns(); ++column) {
    to.set(target, column, from.at(source, column));
  }
}

Portion::Portion(Design design, std::vector<std::uint32_t> origins)
    : design_(std::move(design)), origins_(std::move(origins)), cuts_{0} {
  if (!grouped()) {
    while (cuts_.back() < units()) {
      cuts_.push_back(std::min(units(), cuts_.back() + kBlockRows));
    }
    return;
  }
  for (std::size_t unit = 1; unit <= units(); ++unit) {
    if (unit == units() || start_of(unit + 1) - start_of(cuts_.back()) > kBlockRows) {
      cuts_.push_back(unit);
    }
  }
}

std::size_t Portion::unit_of(std::size_t row) const {
  const std::vector<std::size_t>& starts = design_.group_starts;
  return grouped() ? std::ranges::upper_bound(starts, row) - starts.begin() - 1 : row;
}

double Portion::weight_of(std::size_t row) const {
  return (design_.weights.empty() ? 1 : design_.weights[row]) *
         (design_.group_weights.empty() ? 1 : design_.group_weights[unit_of(row)]);
}

Block Portion::block(std::size_t index, const Request& request) const {
  Block block = block_of(cuts_[index], cuts_[index + 1], request);
  if (sparse_among_ == request.dimensions.predictors && index < sparse_.size() && sparse_[index]) {
    block.sparse = &*sparse_[index];
  }
  return block;
}

Block Portion::block_of(std::size_t first, std::size_t last, const Request& request) const {
  return {&design_,
          request.dimensions,
          request.centre.data(),
          keys_.data(),
          start_of(first),
          start_of(last),
          grouped() ? std::span(design_.group_starts).subspan(first, last - first + 1)
                    : std::span<const std::size_t>(),
          design_.group_weights.empty() ? nullptr : &design_.group_weights[first]};
}

void Portion::find_sparse(std::size_t predictors, std::size_t threads) {
  if (predictors == sparse_among_) {
    return;
  }
  std::vector<std::optional<SparseColumns>> found(blocks());
  parallel_for(blocks(), threads, [&](std::size_t index, std::size_t /*worker*/) {
    found[index] = SparseColumns::find(design_, predictors, start_of(cuts_[index]),
                                       start_of(cuts_[index + 1]));
  });
  sparse_ = std::move(found);
  sparse_among_ = predictors;
}

void Portion::find_keys(std::size_t threads) {
  if (!keys_.empty()) {
    return;
  }
  const std::size_t tiles = design_.tiles();
  keys_.resize(tiles * kTileRows);
  parallel_for(round_up(tiles, kTilesPerTask) / kTilesPerTask, threads,
               [&](std::size_t task, std::size_t /*worker*/) {
                 const std::size_t end = std::min(tiles, (task + 1) * kTilesPerTask);
                 for (std::size_t tile = task * kTilesPerTask; tile < end; ++tile) {
                   TileHashes hashes{};
                   hash_columns(design_.tile(tile), design_.columns(), hashes);
                   std::ranges::transform(hashes, &keys_[tile * kTileRows], [](std::uint64_t hash) {
                     return static_cast<std::uint32_t>(scramble(hash));
                   });
                 }
               });
  tell_copies_apart();
}

std::uint64_t Portion::key_of(std::size_t unit) const {
  return std::accumulate(&keys_[start_of(unit)], keys_.data() + start_of(unit + 1),
                         std::uint64_t{0});
}

// Equal units must not share their draws, or enter a subsample all together. So the second copy of
// a unit, and each later one, adds its number to its key. The order of the units changes nothing.
void Portion::tell_copies_apart() {
  struct Seen {
    std::uint32_t key = 0;
    std::uint32_t copies = 0;
  };
  std::vector<Seen> table(std::bit_ceil(units() + units() / 2 + 1));
  for (std::size_t unit = 0; unit < units(); ++unit) {
    const auto key = static_cast<std::uint32_t>(key_of(unit));
    std::size_t place = key & (table.size() - 1);
    while (table[place].copies > 0 && table[place].key != key) {
      place = (place + 1) & (table.size() - 1);
    }
    table[place].key = key;
    keys_[start_of(unit)] += table[place].copies++;
  }
}

Portion Portion::subsample(double fraction, const Request& request, std::size_t threads) {
  find_keys(threads);
  std::vector<std::size_t> chosen;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    if (hashed_uniform(key_of(unit), request.salt) < fraction) {
      chosen.push_back(unit);
    }
  }
  return with_units(chosen);
}

Portion Portion::with_units(std::span<const std::size_t> units) const {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> group_starts;
  std::vector<double> group_weights;
  for (const std::size_t unit : units) {
    if (!design_.group_weights.empty()) {
      group_weights.push_back(design_.group_weights[unit]);
    }
    if (grouped()) {
      group_starts.push_back(rows.size());
    }
    for (std::size_t row = start_of(unit); row < start_of(unit + 1); ++row) {
      rows.push_back(row);
    }
  }
  Design chosen(rows.size(), design_.columns());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    copy_row(design_, rows[row], chosen, row);
    if (!design_.weights.empty()) {
      chosen.weights.push_back(design_.weights[rows[row]]);
    }
  }
  if (grouped()) {
    group_starts.push_back(rows.size());
  }
  chosen.group_starts = std::move(group_starts);
  chosen.group_weights = std::move(group_weights);
  return Portion(std::move(chosen), {rows.begin(), rows.end()});
}

void append_rows(const Design& from, std::size_t first, Design& to) {
  for (std::size_t row = 0; row < from.rows(); ++row) {
    copy_row(from, row, to, first + row);
  }
  if (!from.weights.empty() || !to.weights.empty()) {
    to.weights.resize(first, 1.0);
    to.weights.insert(to.weights.end(), from.weights.begin(), from.weights.end());
    to.weights.resize(first + from.rows(), 1.0);
  }
  to.group_weights.insert(to.group_weights.end(), from.group_weights.begin(),
                          from.group_weights.end());
  for (const std::size_t start : from.group_starts) {
    if (to.group_starts.empty() || first + start > to.group_starts.back()) {
      to.group_starts.push_back(first + start);
    }
  }
}

}  // namespace wmlr
