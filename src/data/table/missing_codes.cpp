#include "data/table/missing_codes.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "base/cell_error.hpp"
#include "data/table/row_places.hpp"

namespace wmlr {
namespace {

// -1 to -9, 9, and with either sign 99, 98, 97, 88, 77, 99.9 and 99.99, at any length. Also the
// ends of the integer types, and the -999.25 of well logs.
bool is_customary_code(double value) {
  static const std::set<double> codes = [] {
    std::set<double> all = {-1, -2, -3, -4, -5, -6, -7, -8, -9, 9};
    all.insert({-999.25, -32768, -32767, 32767, 65535, -2147483648.0, -2147483647, 2147483647,
                4294967295.0});
    for (double nines = 99; nines < 1e12; nines = 10 * nines + 9) {
      for (const double code : {nines, nines - 1, nines - 2, nines / 9 * 8, nines / 9 * 7,
                                (10 * nines + 9) / 10, (100 * nines + 99) / 100}) {
        all.insert({code, -code});
      }
    }
    return all;
  }();
  return (value <= -1 || value >= 9) && codes.contains(value);
}

// Programs fill gaps with many large numbers of single precision, such as 1e20 and 9.99e37.
bool is_huge(double value) { return std::abs(value) >= 1e20 && std::abs(value) < 1e39; }

bool may_be_code(double value, const Range& column) {
  return is_huge(value) ? value == column.lowest || value == column.highest
                        : is_customary_code(value);
}

// The numbers of a column that are taken for real.
struct RealValues {
  static constexpr std::size_t kManyValues = 10;  // With fewer, they may be a design's levels.

  void add(double value, std::size_t times) {
    if (std::isnan(value)) {
      return;
    }
    range.add(value);
    sum += value * static_cast<double>(times);
    count += static_cast<double>(times);
    whole = whole && value == std::floor(value);
    if (smallest.size() < kManyValues || value < *smallest.rbegin()) {
      smallest.insert(value);
    }
    if (smallest.size() > kManyValues) {
      smallest.erase(*smallest.rbegin());
    }
  }

  bool is_full_scale() const {
    return whole && range.highest - range.lowest + 1 == static_cast<double>(smallest.size());
  }

  bool excludes(double code, std::size_t times) const {
    const double gap = std::max(range.lowest - code, code - range.highest);
    const double span = range.highest - range.lowest;
    if (count == 0 || gap < std::abs(code) / 4) {
      return false;
    }
    if (is_huge(code)) {
      return gap > 1e9 * std::max(-range.lowest, range.highest) && (span > 0 || range.lowest != 0);
    }
    // A few rows, or the one other level of a factor, say little of where real values end. Then
    // only a code that is seldom anything else counts, such as -99 or 999.
    if ((count < kManyValues || span == 0) && code > -98 && code < 998) {
      return false;
    }
    // The only negative number of a quantity, unless a thinning tail of whole numbers could well
    // end on it: they have few steps, and the gap is not much wider than the smallest are spread.
    if (code < 0 && range.lowest >= 0 && smallest.size() == kManyValues &&
        (!whole || span >= 1000 || gap > 1.5 * (*smallest.rbegin() - range.lowest))) {
      return true;
    }
    if (code == 9) {  // Only beside a full rating scale, such as 1 to 5.
      return times >= 3 && span > 0 && gap >= span && is_full_scale();
    }
    if (span == 0) {
      return true;
    }
    // Doses and prices come in a few levels that grow by some factor, each with its share of rows.
    const auto levels = static_cast<double>(smallest.size());
    if (smallest.size() < kManyValues && !is_full_scale() && code > 0 && code < 4 * range.highest &&
        2 * static_cast<double>(times) * levels >= count) {
      return false;
    }
    // Measurements of both signs may have a long tail at each end, which the test below cannot see.
    if (!whole && range.lowest < 0 &&
        (std::abs(code) <= 9 || (std::abs(code) < 99 && times == 1))) {
      return false;
    }
    // A code lies more than a span away. But one digit is also how contrasts are written, and a
    // lone number may end a long tail: the nearer the mean is to the other end, the longer that is.
    const double other_end = code > range.highest ? range.lowest : range.highest;
    const double length = times == 1 ? span / std::abs(sum / count - other_end) - 1 : 1;
    // 77, 88, 97 and 98 are seldom the only code of a column, so they need more proof than 99.
    const double tail = std::abs(code) < 99 ? length * length : length;
    return gap > span * std::max(tail, std::abs(code) <= 9 ? 2.0 : 1.0);
  }

  Range range;
  double sum = 0;
  double count = 0;
  bool whole = true;
  std::set<double> smallest;  // Up to kManyValues different ones.
};

std::vector<double> find_codes(const RawTable& table, std::size_t column, const Range& range,
                               bool is_weight, const ReadOptions& options) {
  const auto nearer_zero = [](double a, double b) {
    return std::pair(std::abs(a), a) < std::pair(std::abs(b), b);
  };
  std::map<double, std::size_t, decltype(nearer_zero)> candidates;
  RealValues real;
  std::set<std::optional<double>> declared_real;
  for (const std::string& text : table.columns[column].real) {
    declared_real.insert(parse_number(text));
  }
  table.for_each_cell(column, options, [&](std::size_t /*row*/, double cell) {
    // In a table of frequencies, one row is often far commoner than the rest.
    if (!may_be_code(cell, range) || (is_weight && cell < 998)) {
      real.add(cell, 1);
    } else if (!declared_real.contains(cell)) {
      ++candidates[cell];
    }
  });
  // A candidate that proves real widens the range, and so may clear another: -1, then -2.
  const auto proves_real = [&real](const std::pair<const double, std::size_t>& candidate) {
    const bool is_real = !real.excludes(candidate.first, candidate.second);
    if (is_real) {
      real.add(candidate.first, candidate.second);
    }
    return is_real;
  };
  while (std::erase_if(candidates, proves_real) > 0) {
  }
  // One 77, 88, 97 or 98 with no other code beside it is mostly an ordinary number.
  if (candidates.size() == 1) {
    const auto [code, times] = *candidates.begin();
    if (times == 1 && code > 9 && code < 99 &&
        code - real.range.highest < 3 * (real.range.highest - real.range.lowest)) {
      return {};
    }
  }
  std::vector<double> codes;
  codes.reserve(candidates.size());
  for (const auto& [code, times] : candidates) {
    codes.push_back(code);
  }
  return codes;
}

// A cell that looks like a code, and the rows in use that hold it.
struct SuspectedCode {
  std::size_t column = 0;
  double cell = 0;
  std::vector<std::size_t> rows = {};
};

std::vector<double> suspected_cells(const RawTable& table, const RowScan& scan, std::size_t column,
                                    const PlannedColumn& use, const ReadOptions& options) {
  const RawColumn& source = table.columns[column];
  const Range& range = scan.ranges[column];
  std::vector<double> cells;
  if (use.only_groups()) {
    for (std::uint32_t word = 0; word < source.words.size(); ++word) {
      if (suggests_missing_label(source.words[word]) &&
          std::ranges::count(source.real, source.words[word]) == 0) {
        cells.push_back(word_cell(word));
      }
    }
  } else if ((use.numeric || use.as_is) && !scan.types[column].text && !source.dates &&
             (may_be_code(range.lowest, range) || may_be_code(range.highest, range))) {
    cells = find_codes(table, column, range, !use.predicts && !use.responds, options);
  }
  return cells;
}

std::vector<SuspectedCode> suspected_codes(const RawTable& table, const RowScan& scan,
                                           const std::vector<PlannedColumn>& uses,
                                           const ReadOptions& options) {
  std::vector<SuspectedCode> codes;
  for (std::size_t column = 0; column < uses.size(); ++column) {
    for (const double cell : suspected_cells(table, scan, column, uses[column], options)) {
      SuspectedCode code{column, cell};
      scan.for_each_kept_row(table, options, [&](const RawBlock& block, std::size_t row) {
        if (std::bit_cast<std::uint64_t>(block.cell(row, column)) ==
            std::bit_cast<std::uint64_t>(cell)) {
          code.rows.push_back(block.first_row + row);
        }
      });
      if (!code.rows.empty()) {
        codes.push_back(std::move(code));
      }
    }
  }
  return codes;
}

}  // namespace

std::optional<Message> missing_code_message(const RawTable& table, const RowScan& scan,
                                            const std::vector<PlannedColumn>& uses,
                                            const ReadOptions& options) {
  const std::vector<SuspectedCode> codes = suspected_codes(table, scan, uses, options);
  if (codes.empty()) {
    return std::nullopt;
  }
  const auto spelling = [&table](const SuspectedCode& code) {
    return table.columns[code.column].text_of(code.cell);
  };
  const auto argument = [&](const SuspectedCode& code) {
    return quote(table.columns[code.column].name + "=" + spelling(code));
  };
  const SuspectedCode& first = codes.front();
  std::string detail = fmt::format(
      "holds {}; if that is a code for a missing value, {}, and if it is real, pass [[--real {}]]",
      is_word(first.cell) ? quote(spelling(first)) + " as a group's label"
                          : spelling(first) + ", far from its other values",
      table.mapped_tiles ? fmt::format("convert the table again with `--na {}`", argument(first))
                         : fmt::format("pass [[--na {}]]", argument(first)),
      argument(first));
  constexpr std::size_t kListed = 10;
  for (std::size_t next = 1; next < std::min(codes.size(), kListed); ++next) {
    detail += (next == 1 ? ". The same goes for " : ", ") + argument(codes[next]);
  }
  return Message(
      "missing-code",
      {.terms = {table.columns[first.column].name},
       .place = RowPlaces(table.name, table.has_lines, table.numbers).describe(first.rows),
       .detail = detail + (codes.size() > kListed ? ", ..." : "")});
}

void refuse_missing_codes(const RawTable& table, const RowScan& scan,
                          const std::vector<PlannedColumn>& uses, const ReadOptions& options) {
  if (const auto message = missing_code_message(table, scan, uses, options)) {
    throw CellError(*message);
  }
}

}  // namespace wmlr
