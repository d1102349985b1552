// A total is known by its arithmetic, so it is found in any language and without its label. Each
// column in which a row equals the sum of the others gives a rough chance that this is an accident,
// and the chances of the columns are multiplied.
#include "data/table/total_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "data/table/row_places.hpp"
#include "data/table/row_scan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr double kAccident = 1e-6;           // A smaller chance is no accident.
constexpr std::size_t kColumnsAdded = 8;     // More would cost time and tell no more.
constexpr std::size_t kFootRows = 10;        // Room for a sum, a mean, quartiles and the like.
constexpr std::size_t kShortFootRows = 4;    // The same, in a table of few rows.
constexpr std::size_t kRowsAboveLabel = 10;  // Among fewer, a lone "total" may be a level.
// As kAccident, for rows that are called totals: of one sum of them all, and of a sum for each.
constexpr double kAccidentOfMargins = 0.02;
constexpr double kAccidentOfRuns = 1e-4;

// The place of the last digit that is not 0: 0.01 for 147.35, and 100 for 1200.
double last_place(double value) {
  const std::string text = fmt::format("{:.9e}", std::abs(value));  // 1.473500000e+02
  const std::size_t exponent = text.find('e');
  const std::size_t last = text.find_last_not_of('0', exponent - 1);
  return std::pow(10.0, std::stoi(text.substr(exponent + 1)) - static_cast<int>(last) + 1);
}

// Some rows of one column.
struct ColumnTally {
  double sum = 0;
  double squares = 0;
  double count = 0;
  std::size_t nonzero = 0;
  Range range;

  void add(double cell) {
    if (std::isfinite(cell)) {
      sum += cell;
      squares += cell * cell;
      ++count;
      nonzero += cell != 0 ? 1 : 0;
      range.add(cell);
    }
  }

  double largest() const { return std::max(-range.lowest, range.highest); }

  // How closely the cell is known to equal `expected`, if it does. The cell and each of the
  // `rounded` terms of the other side may have been rounded, or held in single precision.
  static std::optional<double> agreement(double cell, double expected, double rounded) {
    const double difference = std::abs(cell - expected);
    if (!std::isfinite(difference) ||
        difference > 0.5 + std::sqrt(rounded) + 1e-6 * std::abs(cell)) {
      return std::nullopt;
    }
    const double place = last_place(cell);
    const double slack = std::min(place, 1.0) * (0.5 + std::sqrt(rounded)) + 1e-6 * std::abs(cell);
    return difference <= slack ? std::optional(std::max(difference, place)) : std::nullopt;
  }

  // A real value would have to be r times the next largest, which even under Pareto's heavy tail
  // has a chance of only 1/r, and then hit the sum. But each step of a doubling series, such as a
  // dilution, is about the sum of those before it.
  std::optional<double> chance_of_sum(double cell) const {
    const double size = std::abs(cell);
    if (nonzero < 2 || !(size > largest()) || std::abs(size / largest() - 2) < 0.02) {
      return std::nullopt;
    }
    const std::optional<double> within = agreement(cell, sum, count);
    return within ? std::optional(*within / size * largest() / size) : std::nullopt;
  }

  // That some rows add up to these, at most `most` times over, as do subtotals with their grand
  // total, or the margins of a table. Each sums at least two, so they are twice as large.
  double chance_of_parts(const ColumnTally& parts, double most) const {
    const double times = std::round(parts.sum / sum);
    const double difference = std::abs(parts.sum - times * sum);
    const bool larger = std::abs(parts.sum) * count > 1.95 * std::abs(sum) * parts.count;
    if (parts.nonzero < 2 || !(times >= 1 && times <= most) || !larger ||
        !agreement(parts.sum, times * sum, times * count + parts.count)) {
      return 1;
    }
    return std::max(difference, std::min(last_place(parts.sum), 1.0)) / std::abs(sum);
  }

  // As a sum is after some of its rows were changed: in ratio, nearer the sum than any cell.
  bool is_outsized(double cell) const {
    return nonzero > 1 && cell * cell > largest() * std::max(std::abs(sum), 4 * largest());
  }

  bool has_statistic(double cell) const {
    const double variance = (squares - sum * sum / count) / (count - 1);
    const double deviation = std::sqrt(variance);
    return std::ranges::any_of(
        std::array{sum, sum / count, variance, deviation, deviation / std::sqrt(count),
                   range.lowest, range.highest, count},
        [cell](double value) { return agreement(cell, value, 0).has_value(); });
  }

  // A real value would have to hit the mean, out of about a quarter of the range.
  std::optional<double> chance_of_mean(double cell) const {
    const std::optional<double> within = agreement(cell, sum / count, 0);
    return within ? std::optional(std::min(1.0, 4 * *within / (range.highest - range.lowest)))
                  : std::nullopt;
  }
};

class TotalSearch {
 public:
  TotalSearch(const RawTable& table, const ReadOptions& options)
      : table_(table), options_(options) {
    const bool whole = table.blocks.front().first_row == 0;
    for (std::size_t column = 0; column < table.columns.size() && whole; ++column) {
      const RawColumn& source = table.columns[column];
      if (source.place && !source.verbatim && !source.declared_text() && !source.dates &&
          columns_.size() < kColumnsAdded) {
        columns_.push_back(column);
      }
    }
  }

  std::vector<std::size_t> run() {
    search_labelled_subtotals();
    search_foot();
    search_elsewhere();
    if (!columns_.empty()) {
      search_subtotals();
    }
    return {found_.begin(), found_.end()};
  }

 private:
  using Tallies = std::vector<ColumnTally>;  // In the order of columns_.
  using Rows = std::vector<std::size_t>;
  enum class Support : std::uint8_t { kNone, kWeak, kTelling };

  // Rows that are called totals are so if most of them sum up the rows since the last one, or if
  // together they sum up all the others.
  void search_labelled_subtotals() {
    const std::vector<std::size_t>& labelled = table_.rows_called_total;
    for (std::size_t i = 0; i < columns_.size() && !labelled.empty(); ++i) {
      ColumnTally plain;
      ColumnTally parts;
      ColumnTally run;
      std::vector<std::size_t> sums;
      std::size_t telling = 0;
      bool whole = true;
      bool scattered = false;  // A lone row of data lies before a labelled one, as among levels.
      double chance = 1;
      for_each_cell(columns_[i], [&](std::size_t row, double cell) {
        whole = whole && !(cell > std::floor(cell));
        if (!is_labelled(row)) {
          plain.add(cell);
          run.add(cell);
          return;
        }
        parts.add(cell);
        scattered = scattered || run.count == 1;
        if (run.count > 0 && ColumnTally::agreement(cell, run.sum, run.count)) {
          sums.push_back(row);
        }
        if (const auto own = run.chance_of_sum(cell)) {
          chance *= *own;
          ++telling;
        }
        run = {};
      });
      // Whole numbers have no rounding to excuse a difference.
      if (plain.chance_of_parts(parts, plain.count) <
              (scattered ? kAccidentOfRuns : kAccidentOfMargins) &&
          (!whole || std::fmod(parts.sum, plain.sum) == 0)) {
        found_.insert(labelled.begin(), labelled.end());
      } else if (chance < kAccidentOfRuns && 2 * telling >= labelled.size()) {
        found_.insert(sums.begin(), sums.end());
      }
    }
  }

  // Each row below the data is compared with the data above it.
  void search_foot() {
    const std::size_t room =
        std::clamp(table_.rows, kRowsAboveLabel + kShortFootRows, kRowsAboveLabel + kFootRows) -
        kRowsAboveLabel;
    std::set<std::size_t> foot;
    for (std::size_t row = table_.rows;
         row-- > table_.blocks.front().first_row && foot.size() < room;) {
      if (!is_in_empty_row(table_.cell(row, 0))) {
        foot.insert(row);
      }
    }
    std::set<std::size_t> left_out = found_;
    left_out.insert(foot.begin(), foot.end());
    all_ = tally_without(left_out);
    bool below_a_total = false;
    for (auto next = foot.begin(); next != foot.end(); ++next) {
      const std::size_t row = *next;
      if (const Rows rest(next, foot.end()); are_parts(rest)) {
        found_.insert(rest.begin(), rest.end());
      }
      if (found_.contains(row)) {
        continue;
      }
      const bool at_the_end = std::cmp_less_equal(std::distance(next, foot.end()), kShortFootRows);
      if (is_sum(row, all_, at_the_end) || is_mean(row, all_) || starts_labelled_foot(row) ||
          (below_a_total && (is_labelled(row) || holds_statistics(row)))) {
        found_.insert(row);
        below_a_total = true;
        continue;
      }
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        all_[i].add(table_.cell(row, columns_[i]));
      }
    }
  }

  // Whether these rows are subtotals of those above, with or without a grand total.
  bool are_parts(const Rows& rows) const {
    double chance = 1;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      ColumnTally parts;
      for (const std::size_t row : rows) {
        parts.add(table_.cell(row, columns_[i]));
      }
      // A row of data before the subtotals would hide in the rounding of their sum.
      if (std::abs(table_.cell(rows.front(), columns_[i])) > all_[i].largest()) {
        chance *= all_[i].chance_of_parts(parts, 2);
      }
    }
    return rows.front() >= kRowsAboveLabel && chance < kAccident;
  }

  // A label needs some support from the numbers, since a company may be called Total. Most rows
  // with such labels must fit them, or they are a level's. Without numbers, it goes by their place.
  bool starts_labelled_foot(std::size_t row) const {
    if (!is_labelled(row) || row < kRowsAboveLabel) {
      return false;
    }
    std::size_t unexplained = 0;
    std::size_t fitting = 0;
    Support best = Support::kNone;
    for (const std::size_t other : table_.rows_called_total) {
      if (found_.contains(other)) {
        continue;
      }
      const Support own = other < row ? Support::kNone : support_of(other, row);
      if (other == row && own == Support::kNone) {
        return false;
      }
      ++(own == Support::kNone ? unexplained : fitting);
      best = std::max(best, own);
    }
    return best == Support::kTelling && fitting >= unexplained;
  }

  // Whether most of the row's numbers are statistics of the rows above `end`. A number that many
  // rows share tells nothing, and one alone may well be the least or the middle one by accident.
  Support support_of(std::size_t row, std::size_t end) const {
    if (columns_.empty()) {
      return row + kShortFootRows >= table_.rows && table_.rows_called_total.size() <= kFootRows
                 ? Support::kTelling
                 : Support::kNone;
    }
    int balance = 0;
    int evidence = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double cell = table_.cell(row, columns_[i]);
      if (!std::isfinite(cell)) {
        continue;
      }
      if (all_[i].is_outsized(cell)) {
        return Support::kTelling;
      }
      double below = 0;
      double above = 0;
      for_each_cell(columns_[i], [&](std::size_t other, double value) {
        const bool counts = other < end && !found_.contains(other);
        below += counts && value < cell ? 1 : 0;
        above += counts && value > cell ? 1 : 0;
      });
      const bool is_median = 2 * std::max(below, above) <= all_[i].count;
      const bool agrees = is_median || all_[i].has_statistic(cell);
      balance += agrees ? 1 : -1;
      if (agrees && below + above >= 0.9 * all_[i].count) {
        evidence += all_[i].chance_of_mean(cell).value_or(1) < 0.02 ? 2 : 1;
      }
    }
    return balance <= 0 ? Support::kNone : evidence > 1 ? Support::kTelling : Support::kWeak;
  }

  bool holds_statistics(std::size_t row) const {
    bool any = false;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const double cell = table_.cell(row, columns_[i]); std::isfinite(cell)) {
        if (!all_[i].has_statistic(cell)) {
          return false;
        }
        any = true;
      }
    }
    return any;
  }

  // Sorting moves a total anywhere. It is then its column's largest cell, and half of the sum.
  void search_elsewhere() {
    std::set<std::size_t> candidates;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double largest = all_[i].largest();
      if (std::abs(std::abs(all_[i].sum) / largest - 2) < 0.1) {
        std::size_t place = 0;
        for_each_cell(columns_[i], [&](std::size_t row, double cell) {
          place = std::abs(cell) == largest ? row : place;
        });
        candidates.insert(place);
      }
    }
    for (const std::size_t row : candidates) {
      std::set<std::size_t> left_out = found_;
      if (left_out.insert(row).second && is_sum(row, tally_without(left_out), row == 0)) {
        found_.insert(row);
      }
    }
  }

  // The whole response must fall into runs that each end in their own sum, with at most the sum of
  // those sums after them. A value that recurs, as in 1, 2, 3, 1, 2, 3, is evidence only once.
  void search_subtotals() {
    std::vector<std::size_t> rows;
    std::set<double> values;
    double chance = 0.01;  // That the last run ends with the table.
    ColumnTally run;
    ColumnTally subtotals;
    std::size_t last_row = 0;
    for_each_cell(columns_[0], [&](std::size_t row, double cell) {
      if (!std::isfinite(cell)) {
        return;
      }
      last_row = row;
      const std::optional<double> within = run.nonzero > 1 && cell > run.range.highest
                                               ? ColumnTally::agreement(cell, run.sum, run.count)
                                               : std::nullopt;
      // Whole numbers that are this small hit their sum by accident all the time.
      if (!within || std::abs(cell - run.sum) > 0.01 * cell) {
        run.add(cell);
        return;
      }
      rows.push_back(row);
      chance *= values.insert(cell).second ? *within / cell : 1;
      subtotals.add(cell);
      run = {};
    });
    const bool grand_total =
        run.count == 1 && ColumnTally::agreement(run.sum, subtotals.sum, subtotals.count);
    if (rows.size() > 1 && chance < kAccident && (run.count == 0 || grand_total)) {
      found_.insert(rows.begin(), rows.end());
      found_.insert(last_row);
    }
  }

  bool is_labelled(std::size_t row) const {
    return std::ranges::binary_search(table_.rows_called_total, row);
  }

  // Other columns may hold a rate or a mean in that row, so only those that agree count. Totals
  // belong at an end of the table, where an outlier seldom is.
  bool is_sum(std::size_t row, const Tallies& others, bool at_an_end) const {
    const bool may_be_level = row < kRowsAboveLabel && table_.rows_called_total.size() > 1;
    double chance = is_labelled(row) && !may_be_level ? kAccident
                    : at_an_end                       ? 0.1 / static_cast<double>(table_.rows)
                                                      : 1;
    bool agrees = false;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const auto own = others[i].chance_of_sum(table_.cell(row, columns_[i]))) {
        chance *= *own;
        agrees = true;
      }
    }
    return agrees && chance < kAccident;
  }

  // A design's centre point is the mean of its predictors, so here every column must agree.
  bool is_mean(std::size_t row, const Tallies& others) const {
    double chance = 1;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const double cell = table_.cell(row, columns_[i]); std::isfinite(cell)) {
        const std::optional<double> own = others[i].chance_of_mean(cell);
        if (!own || others[i].count < kRowsAboveLabel) {
          return false;
        }
        chance *= std::max(*own, share_like(cell, columns_[i]));
      }
    }
    return chance < kAccident;
  }

  // Under heavy tails the range says little of how crowded the middle is. So this counts the other
  // cells within 50 of the cell's last places, and gives the share that one place holds.
  double share_like(double cell, std::size_t column) const {
    const double reach = 50 * last_place(cell);
    double near = -1;
    for_each_cell(column, [&](std::size_t /*row*/, double other) {
      near += std::abs(other - cell) <= reach ? 1 : 0;
    });
    return near / 100 / static_cast<double>(table_.rows);
  }

  Tallies tally_without(const std::set<std::size_t>& rows) const {
    Tallies tallies(columns_.size());
    table_.for_each_block({1, options_.poll}, [&](std::size_t index) {
      const RawBlock& block = table_.blocks[index];
      const bool has_any =
          rows.lower_bound(block.first_row) != rows.lower_bound(block.first_row + block.rows);
      for (std::size_t row = 0; row < block.rows; ++row) {
        if (has_any && rows.contains(block.first_row + row)) {
          continue;
        }
        for (std::size_t i = 0; i < columns_.size(); ++i) {
          tallies[i].add(block.cell(row, columns_[i]));
        }
      }
    });
    return tallies;
  }

  void for_each_cell(std::size_t column, const auto& visit) const {
    table_.for_each_block({1, options_.poll}, [&](std::size_t index) {
      const RawBlock& block = table_.blocks[index];
      for (std::size_t row = 0; row < block.rows; ++row) {
        visit(block.first_row + row, block.cell(row, column));
      }
    });
  }

  const RawTable& table_;
  const ReadOptions& options_;
  std::vector<std::size_t> columns_;  // Those that are added up.
  Tallies all_;                       // Of every row but the totals at the foot.
  std::set<std::size_t> found_;
};

bool lacks_a_cell(const RawTable& table, std::size_t row) {
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const double cell = table.cell(row, column);
    if (std::isnan(cell) && !is_word(cell) && !table.columns[column].optional) {
      return true;
    }
  }
  return false;
}

void empty_rows(RawTable& table, const std::vector<std::size_t>& rows) {
  auto next = rows.begin();
  for (RawBlock& block : table.blocks) {
    double* cells = nullptr;
    for (; next != rows.end() && *next < block.first_row + block.rows; ++next) {
      cells = cells == nullptr ? block.copy_cells() : cells;
      for (std::size_t column = 0; column < block.columns.size(); ++column) {
        cells[column * block.rows + *next - block.first_row] = empty_row_cell();
      }
    }
  }
}

}  // namespace

std::vector<std::size_t> find_total_rows(const RawTable& table, const ReadOptions& options) {
  return table.blocks.empty() || table.columns.empty() ? std::vector<std::size_t>()
                                                       : TotalSearch(table, options).run();
}

void settle_total_rows(RawTable& table, std::optional<TotalRows> choice,
                       const ReadOptions& options) {
  const std::vector<std::size_t> rows =
      choice == TotalRows::kKeep ? std::vector<std::size_t>() : find_total_rows(table, options);
  if (rows.empty()) {
    return;
  }
  const std::string place = RowPlaces(table.name, table.has_lines, table.numbers).describe(rows);
  const bool one = rows.size() == 1;
  if (choice) {
    empty_rows(table, rows);
    table.warnings.push_back(
        fmt::format("{}: left out {} row{} of totals", place, rows.size(), one ? "" : "s"));
  } else if (!std::ranges::all_of(rows,
                                  [&](std::size_t row) { return lacks_a_cell(table, row); })) {
    throw InputError(fmt::format(
        "{0}: {1} of other rows; pass --totals drop to leave {2} out, or --totals keep to use {2} "
        "as data",
        place,
        one ? "this row looks like a total or a mean" : "these rows look like totals or means",
        one ? "it" : "them"));
  }
}

}  // namespace wmlr
