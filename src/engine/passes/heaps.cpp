#include "engine/passes/heaps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>

#include "engine/passes/values.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kHeapBuckets = 64;
constexpr std::size_t kBitsOfValue = 64;
constexpr std::size_t kHeapBucketSize = 1 + kBitsOfValue;

std::size_t bucket_of(std::uint64_t bits) { return scramble(bits) % kHeapBuckets; }

void vote_on_bits(double y, double weight, double* sums) {
  const auto bits = std::bit_cast<std::uint64_t>(y + 0.0);  // The sum makes −0 into 0.
  double* bucket = sums + kHeapBucketSize * bucket_of(bits);
  bucket[0] += weight;
  for (std::uint64_t left = bits; left != 0; left &= left - 1) {
    bucket[1 + std::countr_zero(left)] += weight;
  }
}

void sum_heaps(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const std::vector<double>& values = query.settings;
  for (Chunk chunk(block, Chunk::Length::kShort, workspace); chunk.advance();) {
    for (std::size_t row = 0; row < chunk.rows().count; ++row) {
      const double weight = chunk.weights()[row];
      const double y = *chunk.rows().at(row, block.dimensions.column(Outcome::kResponse));
      if (values.empty()) {
        vote_on_bits(y, weight, sums);
        continue;
      }
      sums[0] += weight;
      for (std::size_t place = 0; place < values.size(); ++place) {
        sums[1 + 2 * place] += y < values[place] ? weight : 0;
        sums[2 + 2 * place] += y == values[place] ? weight : 0;
      }
    }
  }
}

struct Tie {
  double weight = 0;
  std::size_t rows = 0;
};

// The pooled rows need more of a lead over any value that is merely popular. A site has fewer rows
// to judge by, and had better name a heap that is none than miss one.
constexpr double kTimesPopular = 1.5;

void sum_ends(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  std::map<double, Tie> ties;
  double total = 0;
  for (Chunk chunk(block, Chunk::Length::kShort, workspace); chunk.advance();) {
    for (std::size_t row = 0; row < chunk.rows().count; ++row) {
      Tie& tie = ties[*chunk.rows().at(row, block.dimensions.column(Outcome::kResponse))];
      tie.weight += chunk.weights()[row];
      tie.rows += chunk.weights()[row] > 0 ? 1 : 0;
      total += chunk.weights()[row];
    }
  }
  std::array<double, EndsLayout::kSize> heaviest{};
  double needed = query.settings[0] * total;
  for (double below = 0; const auto& [value, tie] : ties) {
    const bool is_floor = below <= (1 - kNearlyAll) * tie.weight;
    below += tie.weight;
    const bool is_ceiling = total - below <= (1 - kNearlyAll) * tie.weight;
    if (tie.rows < 2) {
      continue;
    }
    if (value != 0 && !is_floor && !is_ceiling) {
      needed = std::max(needed, kTimesPopular * tie.weight);
      continue;
    }
    double& heap = heaviest[value != 0 || is_ceiling ? EndsLayout::kOtherEnd
                            : is_floor               ? EndsLayout::kZerosAtFloor
                                                     : EndsLayout::kZerosBetween];
    heap = std::max(heap, tie.weight);
  }
  for (std::size_t place = 0; place < heaviest.size(); ++place) {
    sums[place] += heaviest[place] > needed ? 1 : 0;
  }
}

// The number of blocks would tell of the site's size.
void blur_ends(std::span<const double> exact, bool /*hid*/, std::span<double> sums) {
  std::ranges::transform(exact, sums.begin(), [](double blocks) { return std::min(blocks, 1.0); });
}

}  // namespace

// Without a majority the vote gives some other number, which seldom belongs to the same bucket.
std::vector<double> heaped_values(std::span<const double> sums) {
  std::vector<double> values;
  for (std::size_t place = 0; place < kHeapBuckets; ++place) {
    const std::span bucket = sums.subspan(place * kHeapBucketSize, kHeapBucketSize);
    std::uint64_t bits = 0;
    for (std::size_t bit = 0; bit < kBitsOfValue; ++bit) {
      bits |= 2 * bucket[1 + bit] > bucket[0] ? std::uint64_t{1} << bit : 0;
    }
    if (bucket[0] > 0 && bucket_of(bits) == place && std::isfinite(std::bit_cast<double>(bits))) {
      values.push_back(std::bit_cast<double>(bits));
    }
  }
  return values;
}

const Pass kHeapsPass = {[](const Query& query, const Dimensions&) {
                           return ListSizes{0, 0, 0, query.settings.size()};
                         },
                         [](const Query& query, const Dimensions&) {
                           return query.settings.empty() ? kHeapBuckets * kHeapBucketSize
                                                         : 1 + 2 * query.settings.size();
                         },
                         sum_heaps, nullptr};

const Pass kEndsPass = {
    [](const Query&, const Dimensions&) {
      return ListSizes{0, 0, 0, 1};
    },
    [](const Query&, const Dimensions&) { return EndsLayout::kSize; }, sum_ends,
    [](const Query&, const Dimensions&) { return Disclosure{.blur = blur_ends}; }};

}  // namespace wmlr
