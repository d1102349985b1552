#include "table/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "design/limits.hpp"
#include "support/cell_error.hpp"

namespace wmlr {
namespace {

// One bit test a cell, with no branch: an exponent of all ones carries into the sign bit.
bool all_finite(const Numbers& column, std::size_t rows) {
  constexpr std::uint64_t kExponent = 0x7FFULL << 52U;
  std::uint64_t carries = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double cell = column.values[static_cast<std::ptrdiff_t>(row) * column.stride];
    carries |= (std::bit_cast<std::uint64_t>(cell) & kExponent) + (1ULL << 52U);
  }
  return carries >> 63U == 0;
}

class Surveyor {
 public:
  Surveyor(const RawTable& table, const Plan& plan, const std::vector<PlannedColumn>& uses,
           Purpose purpose)
      : table_(table), plan_(plan), uses_(uses), purpose_(purpose) {}

  Survey run(const ReadOptions& options) {
    for (std::size_t column = 0; column < uses_.size(); ++column) {
      survey_.types.push_back(judge_column(table_, column, uses_[column]));
    }
    survey_.missing.resize(uses_.size());
    survey_.kept.resize(table_.blocks.size());
    for_each_block(table_, options, [this](std::size_t block) { find_complete_rows(block); });
    for (KeptRows& kept : survey_.kept) {
      kept.first = survey_.rows;
      survey_.rows += kept.count;
    }
    for (std::size_t column = 0; column < uses_.size(); ++column) {
      if (uses_[column].factor || (uses_[column].bare && survey_.types[column].text)) {
        count_levels(column, options);
      }
    }
    if (plan_.group && table_.columns[*plan_.group].present) {
      number_groups(*plan_.group, options);
    }
    return std::move(survey_);
  }

 private:
  void find_complete_rows(std::size_t index) {
    const RawBlock& block = table_.blocks[index];
    KeptRows& kept = survey_.kept[index];
    kept.count = block.rows;
    const auto drop = [&](std::size_t row) {
      kept.dropped.resize(block.rows);
      kept.count -= kept.dropped[row] ? 0 : 1;
      kept.dropped[row] = true;
    };
    std::vector<std::size_t> missing(uses_.size());
    // In strips, so that the rows of a row-major array stay in cache from column to column.
    for (std::size_t first = 0; first < block.rows; first += kTileRows) {
      const std::size_t end = std::min(first + kTileRows, block.rows);
      for (std::size_t column = 0; column < uses_.size(); ++column) {
        if (all_finite(block.from(first, column), end - first)) {
          continue;
        }
        for (std::size_t row = first; row < end; ++row) {
          if (lacks_needed_cell(block, row, column)) {
            ++missing[column];
            drop(row);
          }
        }
      }
    }
    const std::size_t incomplete = block.rows - kept.count;
    for (std::size_t row = 0; plan_.weights && row < block.rows; ++row) {
      const double weight = block.cell(row, *plan_.weights);
      if (weight < 0) {
        throw CellError(table_.place(block, row, *plan_.weights) + "holds ", number_label(weight),
                        ", but --weights cannot be negative");
      }
      if (weight == 0 && purpose_ == Purpose::kFit) {
        drop(row);
      }
    }
    const std::lock_guard lock(totals_);
    survey_.incomplete_rows += incomplete;
    std::ranges::transform(survey_.missing, missing, survey_.missing.begin(), std::plus());
  }

  bool lacks_needed_cell(const RawBlock& block, std::size_t row, std::size_t column) const {
    const double cell = block.cell(row, column);
    if (std::isinf(cell)) {
      refuse_infinity(table_.place(block, row, column));
    }
    return survey_.types[column].is_missing(cell) &&
           (purpose_ == Purpose::kFit || uses_[column].predicts);
  }

  template <typename Visit>
  void for_each_kept_row(const ReadOptions& options, const Visit& visit) const {
    for_each_block(table_, {1, options.poll}, [&](std::size_t index) {
      for (std::size_t row = 0; row < table_.blocks[index].rows; ++row) {
        if (survey_.kept[index].keeps(row)) {
          visit(table_.blocks[index], row);
        }
      }
    });
  }

  void count_levels(std::size_t column, const ReadOptions& options) {
    LabelIndex& levels = survey_.levels[column];
    for_each_kept_row(options, [&](const RawBlock& block, std::size_t row) {
      if (levels.add(table_, block, row, column) == kMaxLevels && purpose_ == Purpose::kFit) {
        throw InputError(fmt::format("{}reaches {} levels{}", table_.place(block, row, column),
                                     kMaxLevels + 1,
                                     identifier_advice(uses_[column], kMaxLevels + 1)));
      }
    });
  }

  void number_groups(std::size_t column, const ReadOptions& options) {
    constexpr std::uint32_t kUnlabelled = std::numeric_limits<std::uint32_t>::max();
    survey_.group_of.reserve(survey_.rows);
    for_each_kept_row(options, [&](const RawBlock& block, std::size_t row) {
      survey_.group_of.push_back(survey_.types[column].is_missing(block.cell(row, column))
                                     ? kUnlabelled
                                     : survey_.groups.add(table_, block, row, column));
    });
    auto next = static_cast<std::uint32_t>(survey_.groups.labels.size());
    for (std::uint32_t& group : survey_.group_of) {
      group = group == kUnlabelled ? next++ : group;
    }
  }

  const RawTable& table_;
  const Plan& plan_;
  const std::vector<PlannedColumn>& uses_;
  Purpose purpose_;
  Survey survey_;
  std::mutex totals_;
};

}  // namespace

Survey survey_rows(const RawTable& table, const Plan& plan, const std::vector<PlannedColumn>& uses,
                   Purpose purpose, const ReadOptions& options) {
  return Surveyor(table, plan, uses, purpose).run(options);
}

}  // namespace wmlr
