// What every site is asked in one round. The reply is the queries' sums, end to end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/passes/query.hpp"

namespace wmlr {

// The most numbers in a reply: 1 GB.
inline constexpr std::size_t kMaxReplySize = std::size_t{1} << 27U;

struct Request {
  Dimensions dimensions;
  std::vector<double> centre;  // One per column.
  std::uint32_t salt = 0;      // Of the hash that chooses subsamples.
  std::vector<Query> queries;

  std::size_t reply_size() const;
};

// A request as plain numbers, which travel exactly through any engine.
std::vector<double> encode(const Request& request);

// Throws InputError unless the numbers are a well-formed request of this release, within the limit.
Request decode_request(std::span<const double> numbers);

}  // namespace wmlr
