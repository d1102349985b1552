#include "engine/sites/fixed_point.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "wmlr/error.hpp"

namespace wmlr::fixed_point {
namespace {

using Limb = std::uint64_t;
using Number = std::array<Limb, kNumberBytes / sizeof(Limb)>;

static_assert(std::endian::native == std::endian::little);

constexpr int kLimbBits = 64;
constexpr int kUnitExponent = -272;
constexpr int kDoubleBits = std::numeric_limits<double>::digits;
constexpr int kClearBits = kDoubleBits + 8;  // So many that noise below them changes no rounding.

// −x is ~x + 1.
void add(Number& total, const Number& term, bool negate = false) {
  const Limb flip = negate ? ~Limb{0} : 0;
  Limb carry = negate ? 1 : 0;
  for (std::size_t place = 0; place < total.size(); ++place) {
    const Limb part = (term[place] ^ flip) + carry;
    total[place] += part;
    carry = static_cast<Limb>(part < carry) | static_cast<Limb>(total[place] < part);
  }
}

// floor(bits · 2^places) modulo 2^64.
Limb shifted(Limb bits, int places) {
  if (places <= -kLimbBits || places >= kLimbBits) {
    return 0;
  }
  return places < 0 ? bits >> -places : bits << places;
}

Number from_double(double value, Number noise) {
  if (value == 0) {
    return {};
  }
  int exponent = 0;
  const auto mantissa = static_cast<Limb>(std::abs(std::frexp(value, &exponent)) * 0x1p53);
  int length = exponent - kUnitExponent;  // The value's bits, from the current limb up.
  Number size{};
  for (std::size_t place = 0; place < size.size(); ++place, length -= kLimbBits) {
    size[place] = shifted(mantissa, length - kDoubleBits);
    if (const int noisy_bits = length - kClearBits; noisy_bits < kLimbBits) {
      noise[place] = shifted(noise[place], noisy_bits - kLimbBits);
    }
  }
  add(noise, size, value < 0);
  return noise;
}

double to_double(const Number& number) {
  const bool negative = static_cast<std::int64_t>(number.back()) < 0;
  Number size{};
  add(size, number, negative);
  std::size_t top = size.size() - 1;
  while (top > 1 && size[top] == 0) {
    --top;
  }
  const int spare = std::countl_zero(size[top]);
  const Limb leading = shifted(size[top], spare) | shifted(size[top - 1], spare - kLimbBits);
  const double value = std::ldexp(static_cast<double>(leading),
                                  kLimbBits * static_cast<int>(top) - spare + kUnitExponent);
  return negative ? -value : value;
}

void require_count(std::span<const Packed> lists, std::size_t count) {
  for (const Packed numbers : lists) {
    if (numbers.size() != count * kNumberBytes) {
      throw Error("the numbers to be added differ in length");
    }
  }
}

Number number_at(Packed numbers, std::size_t index) {
  Number number{};
  std::memcpy(number.data(), &numbers[index * kNumberBytes], kNumberBytes);
  return number;
}

}  // namespace

std::string masked(std::span<const double> sums, Packed noise, std::span<const Packed> added,
                   std::span<const Packed> subtracted) {
  require_count({&noise, 1}, sums.size());
  require_count(added, sums.size());
  require_count(subtracted, sums.size());
  std::string reply(sums.size() * kNumberBytes, '\0');
  for (std::size_t index = 0; index < sums.size(); ++index) {
    if (std::isnan(sums[index])) {
      continue;
    }
    if (std::abs(sums[index]) >= kLargest) {
      throw InputError("a sum is too large for the masks; rescale the formula's columns");
    }
    Number number = from_double(sums[index], number_at(noise, index));
    for (const Packed mask : added) {
      add(number, number_at(mask, index));
    }
    for (const Packed mask : subtracted) {
      add(number, number_at(mask, index), true);
    }
    std::memcpy(&reply[index * kNumberBytes], number.data(), kNumberBytes);
  }
  return reply;
}

std::vector<double> totals(std::span<const Packed> replies) {
  std::vector<double> values(replies.empty() ? 0 : replies.front().size() / kNumberBytes);
  require_count(replies, values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    Number total{};
    bool withheld = false;
    for (const Packed reply : replies) {
      const Number share = number_at(reply, index);
      withheld = withheld || share == Number{};
      add(total, share);
    }
    values[index] = withheld ? std::numeric_limits<double>::quiet_NaN() : to_double(total);
    if (std::abs(values[index]) > static_cast<double>(replies.size()) * kLargest) {
      throw Error("the sites' masks do not cancel, so one of their replies is damaged");
    }
  }
  return values;
}

}  // namespace wmlr::fixed_point
