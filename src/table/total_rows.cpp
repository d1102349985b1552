// A total is known by its arithmetic, so it is found in any language and without its label. Each
// column in which a row equals the sum of the others gives a rough chance that this is an accident,
// and the chances of the columns are multiplied.
#include "table/total_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "table/row_places.hpp"
#include "table/row_scan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr double kAccident = 1e-6;           // A smaller chance is no accident.
constexpr std::size_t kColumnsAdded = 8;     // More would cost time and tell no more.
constexpr std::size_t kFootRows = 4;         // Room for a sum, a mean and the like.
constexpr std::size_t kRowsAboveLabel = 10;  // Among fewer, a lone "total" may be a level.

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
  double count = 0;
  std::size_t nonzero = 0;
  Range range;

  void add(double cell) {
    if (std::isfinite(cell)) {
      sum += cell;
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
    search_foot();
    search_elsewhere();
    if (!columns_.empty()) {
      search_subtotals();
    }
    return {found_.begin(), found_.end()};
  }

 private:
  using Tallies = std::vector<ColumnTally>;  // In the order of columns_.

  // Each row below the data is compared with the data above it.
  void search_foot() {
    std::set<std::size_t> foot;
    for (std::size_t row = table_.rows;
         row-- > table_.blocks.front().first_row && foot.size() < kFootRows;) {
      if (!is_in_empty_row(table_.cell(row, 0))) {
        foot.insert(row);
      }
    }
    all_ = tally_without(foot);
    for (const std::size_t row : foot) {
      if ((is_labelled(row) && row >= kRowsAboveLabel) || is_sum(row, all_, true) ||
          is_mean(row, all_)) {
        found_.insert(row);
        continue;
      }
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        all_[i].add(table_.cell(row, columns_[i]));
      }
    }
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
    return std::ranges::count(table_.rows_called_total, row) > 0;
  }

  // Other columns may hold a rate or a mean in that row, so only those that agree count. Totals
  // belong at an end of the table, where an outlier seldom is.
  bool is_sum(std::size_t row, const Tallies& others, bool at_an_end) const {
    double chance = is_labelled(row) ? kAccident
                    : at_an_end      ? 0.1 / static_cast<double>(table_.rows)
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
