#include "base/kernels/decimals.hpp"

#include <bit>
#include <boost/endian/conversion.hpp>
#include <limits>

#include "base/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels/decimals.cpp"
#include <hwy/foreach_target.h>

#include "base/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {
namespace {

// A word is eight bytes of text, the first in the lowest place.
using WordTag = hn::RebindToUnsigned<Tag>;
using Words = hn::Vec<WordTag>;

constexpr std::size_t kWords = 3;
constexpr std::uint64_t kLongest = 23;  // After a sign. A double holds 10²² exactly.
constexpr std::uint64_t kEachByte = 0x0101010101010101;

struct CellBytes {
  using Line = std::array<std::uint64_t, DecimalCells::kMost>;
  Line first;
  std::array<Line, kWords> words;  // The last ends where the cell does.
};

HWY_INLINE Words each(std::uint64_t word) { return hn::Set(WordTag(), word); }
HWY_INLINE hn::Mask<Tag> same(Words a, Words b) { return hn::RebindMask(Tag(), hn::Eq(a, b)); }

// Of a whole number below 2⁵².
HWY_INLINE Vec as_double(Words whole) {
  return hn::BitCast(Tag(), whole | hn::BitCast(WordTag(), splat(0x1p52))) - splat(0x1p52);
}

// Of eight digits. Neighbours join into pairs, fours and the whole.
HWY_INLINE Vec value_of(Words digits) {
  const Words pairs = (hn::ShiftLeft<3>(digits) + digits + digits + hn::ShiftRight<8>(digits)) &
                      each(0x00FF00FF00FF00FF);
  const Words fours = hn::ShiftLeft<6>(pairs) + hn::ShiftLeft<5>(pairs) + hn::ShiftLeft<2>(pairs) +
                      hn::ShiftRight<16>(pairs);
  return hn::MulAdd(as_double(fours & each(0xFFFF)), splat(1e4),
                    as_double(hn::ShiftRight<32>(fours) & each(0xFFFF)));
}

// The number (high × scale + low) / power. Each of the four is exact.
struct Decimal {
  Vec high;
  Vec scale;
  Vec low;
  Vec power;
  Words marks;   // A 1 in the byte of the decimal mark.
  Words faults;  // Not 0 if some byte is neither a digit nor that.

  // Takes the last `count` bytes of a word.
  HWY_INLINE void append(Words word, Words count, std::uint8_t decimal) {
    const Words half = hn::ShiftLeft<2>(count);  // No lane can shift by 64 bits at once.
    const Words digits = hn::AndNot(each(~0ULL) >> half >> half, word ^ each('0' * kEachByte));
    const Words others =
        hn::ShiftRight<7>((digits + each((0x80 - 10) * kEachByte)) | digits) & each(kEachByte);
    const Words their_bytes = hn::ShiftLeft<8>(others) - others;
    faults = faults | ((digits ^ each((decimal ^ '0') * kEachByte)) & their_bytes);
    const Words before = hn::IfThenZeroElse(hn::Eq(others, each(0)), others - each(1));
    high = hn::MulAdd(high, scale, low);
    scale = hn::IfThenElse(same(others, each(0)), splat(1e8), splat(1e7));
    low = value_of(hn::ShiftLeft<8>(digits & before) | hn::AndNot(before | their_bytes, digits));
    power = hn::IfThenElse(same(marks, each(0)), power, power * splat(1e8));
    marks = marks + others;
  }
};

HWY_INLINE Vec not_a_number() { return splat(std::numeric_limits<double>::quiet_NaN()); }

// The nearest double, or NaN where that is in doubt.
HWY_INLINE Vec nearest(const Decimal& number) {
  const Vec whole = hn::MulAdd(number.high, number.scale, number.low);
  const Vec quotient = whole / number.power;
  const hn::Mask<Tag> exact = hn::Lt(whole, splat(0x1p53));
  if (HWY_NATIVE_FMA == 0 || hn::AllTrue(Tag(), exact)) {
    return hn::IfThenElse(exact, quotient, not_a_number());
  }
  // Fused products give both roundings' errors exactly, so `rest` is right to 51 bits. If a little
  // more and a little less round alike, so does the truth between them.
  const Vec lost = hn::MulSub(number.high, number.scale, whole) + number.low;
  const Vec rest = (hn::NegMulAdd(quotient, number.power, whole) + lost) / number.power;
  const Vec more = hn::MulAdd(rest, splat(1 + 0x1p-40), quotient);
  const Vec less = hn::MulAdd(rest, splat(1 - 0x1p-40), quotient);
  return hn::IfThenElse(hn::Eq(more, less), more, not_a_number());
}

void convert(const CellBytes& bytes, std::uint8_t decimal, DecimalCells& cells) {
  for (std::size_t i = 0; i < cells.count; i += kLanes) {
    const Words minus =
        hn::IfThenElseZero(hn::Eq(hn::LoadU(WordTag(), &bytes.first[i]), each('-')), each(1));
    const Words length = hn::LoadU(WordTag(), &cells.starts[i + 1]) -
                         hn::LoadU(WordTag(), &cells.starts[i]) - each(1) - minus;
    Decimal number{splat(0), splat(0), splat(0),
                   splat(1), each(0),  length - hn::Min(length, each(kLongest))};
    WMLR_UNROLL
    for (std::size_t word = 0; word < kWords; ++word) {
      const Words count = hn::Min(length - hn::Min(length, each(8 * (kWords - 1 - word))), each(8));
      if (word + 1 == kWords || !hn::AllTrue(WordTag(), hn::Eq(count, each(0)))) {
        number.append(hn::LoadU(WordTag(), &bytes.words[word][i]), count, decimal);
      }
    }
    // Read as digits, the mark's 1 is the power of ten for the rest of its word.
    number.power *= hn::Max(value_of(number.marks), splat(1));
    const Words second_marks = number.marks & ((number.marks - each(1)) | each(~kEachByte));
    const hn::Mask<Tag> plain = hn::AndNot(same(length, hn::Min(number.marks, each(1))),
                                           same(number.faults | second_marks, each(0)));
    const Vec value = hn::Or(nearest(number), hn::BitCast(Tag(), hn::ShiftLeft<63>(minus)));
    hn::StoreU(hn::IfThenElse(plain, value, not_a_number()), Tag(), &cells.values[i]);
  }
}

}  // namespace

void read_decimals(std::string_view text, std::size_t first, char delimiter, char decimal,
                   DecimalCells& cells) {
  const hn::CappedTag<std::uint8_t, 64> tag;
  const auto* characters = reinterpret_cast<const std::uint8_t*>(text.data());
  CellBytes bytes;
  std::size_t count = 0;
  std::size_t start = cells.starts[0] = first;
  for (std::size_t at = first;
       first >= 8 * kWords && at + hn::Lanes(tag) <= text.size() && count < DecimalCells::kEnough;
       at += hn::Lanes(tag)) {
    const auto here = hn::LoadU(tag, characters + at);
    std::array<std::uint8_t, 8> is_end{};
    hn::StoreMaskBits(
        tag,
        hn::Or(hn::Eq(here, hn::Set(tag, static_cast<std::uint8_t>(delimiter))),
               hn::Or(hn::Eq(here, hn::Set(tag, '\n')), hn::Eq(here, hn::Set(tag, '\r')))),
        is_end.data());
    for (std::uint64_t ends = boost::endian::load_little_u64(is_end.data()); ends != 0;
         ends &= ends - 1) {
      const std::size_t end = at + std::countr_zero(ends);
      bytes.first[count] = characters[start];
      WMLR_UNROLL
      for (std::size_t word = 0; word < kWords; ++word) {
        bytes.words[word][count] =
            boost::endian::load_little_u64(characters + end - 8 * (kWords - word));
      }
      cells.starts[++count] = start = end + 1;
    }
  }
  for (std::size_t spare = count; spare % kLanes != 0; ++spare) {  // Empty cells fill the vector.
    cells.starts[spare + 1] = cells.starts[spare] + 1;
    bytes.first[spare] = 0;
    for (CellBytes::Line& line : bytes.words) {
      line[spare] = 0;
    }
  }
  cells.count = count;
  convert(bytes, static_cast<std::uint8_t>(decimal), cells);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(read_decimals);

void DecimalCells::read(std::string_view text, std::size_t first, char delimiter, char decimal) {
  HWY_DYNAMIC_DISPATCH(read_decimals)(text, first, delimiter, decimal, *this);
}

}  // namespace wmlr
#endif
