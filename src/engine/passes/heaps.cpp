#include "engine/passes/heaps.hpp"

#include <bit>
#include <cmath>
#include <cstdint>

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

}  // namespace wmlr
