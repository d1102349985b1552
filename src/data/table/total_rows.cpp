// A row of totals is known by its arithmetic, so it is found in any language and without a label.
//
// There is one test. Some rows are proposed as a summary of others. Each column in which they match
// that summary gives a rough chance that real data would do so by accident. A label such as
// "Total", or a place at an end of the table, is one more such chance. The rows are totals if the
// product of the chances is under kAccident. The searches differ only in what they propose.
#include "data/table/total_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <set>

#include "data/table/row_places.hpp"
#include "data/table/row_scan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr double kAccident = 1e-6;
constexpr double kChanceOfLabel = 5e-5;  // A label is never enough: a company may be Total.
constexpr double kChanceOfLevel = 1e-2;  // The same, where the label may be a factor's level.
constexpr double kChanceOfStatistic =
    0.05;                                 // That a real value is the median, the least or the like.
constexpr std::size_t kColumnsAdded = 8;  // More would cost time and tell no more.
constexpr std::size_t kFewestRows = 10;   // The statistics of fewer rows are too easy to hit.
constexpr std::size_t kFootRows = 10;     // Room for a sum, a mean, quartiles and the like.
constexpr std::size_t kShortFootRows = 4;  // The same, in a table of few rows.

// The place of the last digit that is not 0: 0.01 for 147.35, and 100 for 1200.
double last_place(double value) {
  const std::string text = fmt::format("{:.9e}", std::abs(value));  // 1.473500000e+02
  const std::size_t exponent = text.find('e');
  const std::size_t last = text.find_last_not_of('0', exponent - 1);
  return std::pow(10.0, std::stoi(text.substr(exponent + 1)) - static_cast<int>(last) + 1);
}

// Whether the cell equals `expected`, a sum of this many `terms`. The cell and each term may have
// been rounded, or held in single precision.
bool agrees(double cell, double expected, double terms = 0) {
  const double difference = std::abs(cell - expected) - 1e-6 * std::abs(cell);
  const double places = 0.5 + std::sqrt(terms);
  return difference <= places && difference <= places * last_place(cell);
}

// The finite cells of some rows in one column.
struct Tally {
  double sum = 0;
  double squares = 0;
  double count = 0;
  std::size_t nonzero = 0;
  bool whole = true;
  Range range;

  void add(double cell) {
    if (std::isfinite(cell)) {
      sum += cell;
      squares += cell * cell;
      ++count;
      nonzero += cell != 0 ? 1 : 0;
      whole = whole && cell == std::floor(cell);
      range.add(cell);
    }
  }

  void add(const Tally& other) {
    sum += other.sum;
    squares += other.squares;
    count += other.count;
    nonzero += other.nonzero;
    whole = whole && other.whole;
    range = {std::min(range.lowest, other.range.lowest),
             std::max(range.highest, other.range.highest)};
  }

  double largest() const { return std::max(-range.lowest, range.highest); }

  // The chance that these cells add up to a multiple of this sum by accident, as do a total,
  // subtotals with their grand total, and the margins of a table. Nothing if they do not. A real
  // value would have to be r times the next largest, which even under Pareto's heavy tail has a
  // chance of only 1/r, and then hit the sum.
  std::optional<double> chance_of_sum(std::span<const double> cells) const {
    Tally totals;
    std::ranges::for_each(cells, [&totals](double cell) { totals.add(cell); });
    const double size = std::abs(totals.sum) / totals.count;
    const double times = std::round(totals.sum / sum);
    const double difference = std::abs(totals.sum - times * sum);
    // Each total sums at least two rows, so on average it is twice as large as they are.
    if (nonzero < 2 || !(times >= 1 && times <= totals.count) ||
        size * count < 1.95 * std::abs(sum) || (totals.count == 1 && size <= largest()) ||
        !agrees(totals.sum, times * sum, times * count + totals.count - 1) ||
        (totals.count > 1 && whole && totals.whole && difference > 0)) {
      return std::nullopt;
    }
    double place = HUGE_VAL;
    for (const double cell : cells) {
      place = std::isnormal(cell) ? std::min(place, last_place(cell)) : place;
    }
    // Each step of a doubling series, such as a dilution, is about the sum of those before it.
    const bool doubles = totals.count == 1 && std::abs(size / largest() - 2) < 0.02;
    return doubles ? 1
                   : std::max(difference, place) / std::abs(sum) * std::min(1.0, largest() / size);
  }

  // A sum that is out of date is still, in ratio, nearer the true sum than any cell is.
  bool is_outsized(double cell) const {
    return nonzero > 1 && cell * cell > largest() * std::max(std::abs(sum), 4 * largest());
  }

  // Other than the mean and the median.
  bool has_statistic(double cell) const {
    const double variance = (squares - sum * sum / count) / (count - 1);
    return std::ranges::any_of(std::array{sum, count, variance, std::sqrt(variance),
                                          std::sqrt(variance / count), range.lowest, range.highest},
                               [cell](double value) { return agrees(cell, value); });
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
    // No total sums a single row, but a level often has one row before it.
    for (std::size_t i = 0; i < labelled_.size(); ++i) {
      if (labelled_[i] == (i == 0 ? 1 : labelled_[i - 1] + 2) &&
          !is_in_empty_row(
              table.cell(std::max(labelled_[i] - 1, table.blocks.front().first_row), 0))) {
        chance_of_label_ = kChanceOfLevel;
      }
    }
  }

  std::vector<std::size_t> run() {
    if (!labelled_.empty()) {
      add_if_sums(labelled_, tally_without({labelled_.begin(), labelled_.end()}));
      std::ranges::for_each(columns_, [this](std::size_t column) { search_runs(column, true); });
    }
    search_elsewhere(search_foot());
    if (!columns_.empty()) {
      search_runs(columns_[0], false);
    }
    return {found_.begin(), found_.end()};
  }

 private:
  using Tallies = std::vector<Tally>;  // In the order of columns_.
  using Rows = std::span<const std::size_t>;

  struct Match {
    std::size_t hits = 0;  // Among the columns.
    std::size_t misses = 0;
    double chance = 1;
  };

  // Proposes that together these rows sum up the others. A column may hold a rate or a mean in such
  // a row, so only those that agree count.
  bool add_if_sums(Rows rows, const Tallies& others) {
    const bool labelled =
        std::ranges::all_of(rows, [this](std::size_t row) { return is_labelled(row); });
    const bool at_an_end = rows.size() == 1 && (rows[0] == 0 || rows[0] + kShortFootRows >= end_);
    double chance = 1;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      std::vector<double> cells(rows.size());
      std::ranges::transform(rows, cells.begin(),
                             [&](std::size_t row) { return table_.cell(row, columns_[i]); });
      // Without this, a row of data before the subtotals would hide in the rounding of their sum.
      if (labelled || std::abs(cells[0]) > others[i].largest()) {
        chance *= others[i].chance_of_sum(cells).value_or(1);
      }
    }
    const double prior = (labelled ? chance_of_label_ : 1) *
                         (at_an_end ? 0.1 / static_cast<double>(table_.rows) : 1);
    return chance < 1 && add_if(prior * chance, rows);
  }

  // Proposes rows that each sum the run of rows since the last one. Most `labelled` rows must do
  // so. Without labels the whole column must fall into such runs, with at most a grand total after
  // them.
  void search_runs(std::size_t column, bool labelled) {
    std::vector<std::size_t> rows;
    std::set<double> values;  // One that recurs, as in 1, 2, 3, 1, 2, 3, is evidence only once.
    double chance = labelled ? chance_of_label_ : kChanceOfLevel;
    Tally run;
    Tally subtotals;
    std::size_t last_row = 0;
    table_.for_each_cell(column, options_, [&](std::size_t row, double cell) {
      if (!labelled && (!std::isfinite(cell) || found_.contains(row))) {
        return;
      }
      last_row = row;
      // Small whole numbers are within rounding of their sum all the time, so it must be nearer.
      const bool proposed = labelled ? is_labelled(row) : std::abs(cell - run.sum) <= 0.01 * cell;
      const auto own = proposed ? run.chance_of_sum({&cell, 1}) : std::nullopt;
      if (own || (labelled && proposed && run.count > 0 && agrees(cell, run.sum, run.count))) {
        rows.push_back(row);
        chance *= values.insert(cell).second ? own.value_or(1) : 1;
        subtotals.add(cell);
      }
      run.add(cell);
      run = own || (labelled && proposed) ? Tally() : run;
    });
    const bool grand_total = run.count == 1 && agrees(run.sum, subtotals.sum, subtotals.count);
    if (labelled ? 2 * rows.size() >= labelled_.size()
                 : rows.size() > 1 && (run.count == 0 || grand_total)) {
      rows.insert(rows.end(), labelled ? 0 : 1, last_row);
      add_if(chance, rows);
    }
  }

  // Proposes each of the last rows as a summary of the data above it. Returns that data's tallies.
  Tallies search_foot() {
    const std::size_t room =
        std::clamp(table_.rows, kFewestRows + kShortFootRows, kFewestRows + kFootRows) -
        kFewestRows;
    std::vector<std::size_t> foot;
    for (std::size_t row = table_.rows;
         row-- > table_.blocks.front().first_row && foot.size() < room;) {
      if (!is_in_empty_row(table_.cell(row, 0))) {
        foot.insert(foot.begin(), row);
      }
    }
    end_ = foot.empty() ? 0 : foot.back() + 1;
    std::set<std::size_t> left_out = found_;
    left_out.insert(foot.begin(), foot.end());
    Tallies data = tally_without(left_out);
    bool below_a_total = false;
    for (Rows rest = foot; !rest.empty(); rest = rest.subspan(1)) {
      const std::size_t row = rest[0];
      if (found_.contains(row)) {
        continue;
      }
      if ((row >= kFewestRows && add_if_sums(rest, data)) || add_if_sums(rest.first(1), data) ||
          add_if(chance_of_statistics(rest, data, below_a_total), rest.first(1))) {
        below_a_total = true;
        continue;
      }
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        data[i].add(table_.cell(row, columns_[i]));
      }
    }
    return data;
  }

  // The chance that the first of the table's remaining rows holds statistics of the data by
  // accident. A design's centre point is the mean of its predictors, and a sorted table ends in its
  // largest values. So with nothing else to go by, every column must hold the mean.
  double chance_of_statistics(Rows rest, const Tallies& data, bool below_a_total) const {
    const std::size_t row = rest[0];
    if (below_a_total ? is_labelled(row) : row < kFewestRows) {
      return below_a_total ? 0 : 1;
    }
    if (is_labelled(row) && labels_fit(row, data)) {
      const Match match = match_statistics(row, row, data, true);
      return columns_.empty() ? 0 : match.hits > match.misses ? kChanceOfLabel * match.chance : 1;
    }
    const Match match = match_statistics(row, row, data, below_a_total);
    return match.hits == 0 || match.misses > 0 ? 1 : below_a_total ? 0 : match.chance;
  }

  // Whether most labelled rows could be totals from here on. If not, the label is a level's.
  // Without numbers to go by, they must be at the very end.
  bool labels_fit(std::size_t first, const Tallies& data) const {
    const auto is_open = [this](std::size_t row) { return !found_.contains(row); };
    const auto fits = [&](std::size_t row) {
      if (row < first || columns_.empty()) {
        return row >= first && first + kShortFootRows >= end_;
      }
      const Match match = match_statistics(row, first, data, true);
      return match.hits > match.misses;
    };
    return 2 * std::ranges::count_if(labelled_, fits) >= std::ranges::count_if(labelled_, is_open);
  }

  // Compares each of a row's numbers with the mean of the data above `end` or, if `any`, with all
  // of its statistics.
  Match match_statistics(std::size_t row, std::size_t end, const Tallies& data, bool any) const {
    Match match;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double cell = table_.cell(row, columns_[i]);
      if (is_labelled(row) && any && data[i].is_outsized(cell)) {
        return {.hits = 1, .chance = 0};
      }
      if (std::isfinite(cell)) {
        const auto own = chance_of_statistic(cell, end, i, data[i], any);
        ++(own ? match.hits : match.misses);
        match.chance *= own.value_or(1);
      }
    }
    return match;
  }

  // The chance that the cell hits such a statistic by accident. Nothing if it hits none.
  std::optional<double> chance_of_statistic(double cell, std::size_t end, std::size_t i,
                                            const Tally& data, bool any) const {
    const bool is_mean = agrees(cell, data.sum / data.count);
    if (!is_mean && !any) {
      return std::nullopt;
    }
    constexpr double kReach = 50;  // In last places, over which the cells' density is measured.
    const double place = last_place(cell);
    double below = 0;
    double above = 0;
    double near = 0;
    table_.for_each_cell(columns_[i], options_, [&](std::size_t other, double value) {
      if (other < end && !found_.contains(other)) {
        below += value < cell ? 1 : 0;
        above += value > cell ? 1 : 0;
        near += std::abs(value - cell) <= kReach * place ? 1 : 0;
      }
    });
    if (!is_mean && !data.has_statistic(cell) && 2 * std::max(below, above) > data.count) {
      return std::nullopt;
    }
    // Real values crowd into about a quarter of their range, or under heavy tails into far less.
    const double crowding = std::max(4 * place / (data.range.highest - data.range.lowest),
                                     near / (2 * kReach) / data.count);
    const bool shared = below + above < 0.9 * data.count;  // A value of many rows tells nothing.
    return shared ? 1 : std::min(is_mean ? crowding : 1, any ? kChanceOfStatistic : 1);
  }

  // Sorting moves a total anywhere. It is then its column's largest cell, and half of the sum.
  void search_elsewhere(const Tallies& data) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (std::abs(std::abs(data[i].sum) / data[i].largest() - 2) < 0.1) {
        std::size_t largest = 0;
        table_.for_each_cell(columns_[i], options_, [&](std::size_t row, double cell) {
          largest = std::abs(cell) == data[i].largest() ? row : largest;
        });
        if (std::set<std::size_t> left_out = found_; left_out.insert(largest).second) {
          add_if_sums({&largest, 1}, tally_without(left_out));
        }
      }
    }
  }

  bool add_if(double chance, Rows rows) {
    if (chance < kAccident) {
      found_.insert(rows.begin(), rows.end());
    }
    return chance < kAccident;
  }

  bool is_labelled(std::size_t row) const { return std::ranges::binary_search(labelled_, row); }

  // The blocks are tallied in parallel, and added in order as soon as they can be.
  Tallies tally_without(const std::set<std::size_t>& rows) const {
    Tallies all(columns_.size());
    std::map<std::size_t, Tallies> waiting;
    std::size_t added = 0;
    std::mutex turn;
    table_.for_each_block(options_, [&](std::size_t index) {
      Tallies own = tally_block(table_.blocks[index], rows);
      const std::scoped_lock lock(turn);
      waiting.emplace(index, std::move(own));
      for (; waiting.contains(added); waiting.erase(added++)) {
        const Tallies& next = waiting[added];
        for (std::size_t i = 0; i < all.size(); ++i) {
          all[i].add(next[i]);
        }
      }
    });
    return all;
  }

  Tallies tally_block(const RawBlock& block, const std::set<std::size_t>& left_out) const {
    Tallies tallies(columns_.size());
    const bool has_any =
        left_out.lower_bound(block.first_row) != left_out.lower_bound(block.first_row + block.rows);
    for (std::size_t row = 0; row < block.rows; ++row) {
      if (has_any && left_out.contains(block.first_row + row)) {
        continue;
      }
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        tallies[i].add(block.cell(row, columns_[i]));
      }
    }
    return tallies;
  }

  const RawTable& table_;
  const ReadOptions& options_;
  const std::vector<std::size_t>& labelled_ = table_.rows_called_total;
  double chance_of_label_ = kChanceOfLabel;
  std::vector<std::size_t> columns_;  // Those that are added up.
  std::size_t end_ = table_.rows;     // Past the last row that is not empty.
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
        {"totals-dropped", {.place = place, .values = {{"count", rows.size()}}}});
  } else if (!std::ranges::all_of(rows,
                                  [&](std::size_t row) { return lacks_a_cell(table, row); })) {
    throw InputError({"total-rows",
                      {.place = place,
                       .detail = fmt::format("{0} of other rows; pass [[--totals drop]] to leave "
                                             "{1} out, or [[--totals keep]] to use {1} as data",
                                             one ? "this row looks like a total or a mean"
                                                 : "these rows look like totals or means",
                                             one ? "it" : "them")}});
  }
}

}  // namespace wmlr
