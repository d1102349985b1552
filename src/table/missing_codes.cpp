#include "table/missing_codes.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "table/row_places.hpp"

namespace wmlr {
namespace {

// -1 to -9, 9, and with either sign 99, 98, 97, 88, 77, 99.9 and 99.99, at any length.
bool is_customary_code(double value) {
  static const std::set<double> codes = [] {
    std::set<double> all = {-1, -2, -3, -4, -5, -6, -7, -8, -9, 9};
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

// The numbers of a column that are taken for real.
struct RealValues {
  static constexpr std::size_t kManyValues = 10;  // With fewer, they may be a design's levels.

  void add(double value, std::size_t times) {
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

  bool excludes(double code, std::size_t times) const {
    const double gap = std::max(range.lowest - code, code - range.highest);
    const double span = range.highest - range.lowest;
    if (count == 0 || gap < std::abs(code) / 4) {
      return false;
    }
    // The only negative number of a quantity, unless a thinning tail of whole numbers could well
    // end on it: they have few steps, and the gap is not much wider than the smallest are spread.
    if (code < 0 && range.lowest >= 0 && smallest.size() == kManyValues &&
        (!whole || span >= 1000 || gap > 1.5 * (*smallest.rbegin() - range.lowest))) {
      return true;
    }
    if (code == 9) {  // Only beside a full rating scale, such as 1 to 5.
      return times >= 3 && whole && span > 0 && gap >= span &&
             span + 1 == static_cast<double>(smallest.size());
    }
    if (span == 0) {
      return std::abs(code) > 9;
    }
    // A code lies more than a span away. But one digit is also how contrasts are written, and a
    // lone number may end a long tail: the nearer the mean is to the other end, the longer that is.
    const double other_end = code > range.highest ? range.lowest : range.highest;
    const double tail = times == 1 ? span / std::abs(sum / count - other_end) - 1 : 1;
    return gap > span * std::max(tail, std::abs(code) <= 9 ? 2.0 : 1.0);
  }

  Range range;
  double sum = 0;
  double count = 0;
  bool whole = true;
  std::set<double> smallest;  // Up to kManyValues different ones.
};

std::vector<double> find_codes(const RawTable& table, std::size_t column,
                               const ReadOptions& options) {
  const auto nearer_zero = [](double a, double b) {
    return std::pair(std::abs(a), a) < std::pair(std::abs(b), b);
  };
  std::map<double, std::size_t, decltype(nearer_zero)> candidates;
  RealValues real;
  table.for_each_block({1, options.poll}, [&](std::size_t index) {
    for (std::size_t row = 0; row < table.blocks[index].rows; ++row) {
      const double cell = table.blocks[index].cell(row, column);
      if (is_customary_code(cell)) {
        ++candidates[cell];
      } else if (!std::isnan(cell)) {
        real.add(cell, 1);
      }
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
  std::vector<double> codes;
  codes.reserve(candidates.size());
  for (const auto& [code, times] : candidates) {
    codes.push_back(code);
  }
  return codes;
}

}  // namespace

std::vector<std::string> missing_code_warnings(const RawTable& table, const RowScan& scan,
                                               std::size_t column, const ReadOptions& options) {
  std::vector<std::string> warnings;
  const Range& range = scan.ranges[column];
  if (!is_customary_code(range.lowest) && !is_customary_code(range.highest)) {
    return warnings;
  }
  const std::string name = quote(table.columns[column].name);
  for (const double code : find_codes(table, column, options)) {
    std::vector<std::size_t> rows;
    scan.for_each_kept_row(table, options, [&](const RawBlock& block, std::size_t row) {
      if (block.cell(row, column) == code) {
        rows.push_back(block.first_row + row);
      }
    });
    if (rows.empty()) {
      continue;
    }
    if (options.counts_only) {
      warnings.push_back(fmt::format(
          "{}: column {} has what looks like a code for a missing value in {} row{}; if so, the "
          "site should pass it to --na",
          table.name, name, rows.size(), rows.size() == 1 ? "" : "s"));
      continue;
    }
    warnings.push_back(fmt::format(
        "{}: column {} holds {}, far from its other values; if that is a code for a missing value, "
        "{}",
        RowPlaces(table.name, table.has_lines, table.numbers).describe(rows), name, code,
        table.has_lines      ? fmt::format("pass --na {}", code)
        : table.mapped_tiles ? fmt::format("convert the table again with --na {}", code)
                             : "make those cells missing"));
  }
  return warnings;
}

}  // namespace wmlr
