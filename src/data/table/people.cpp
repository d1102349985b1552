#include "data/table/people.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "data/table/build_design.hpp"
#include "data/table/kept_columns.hpp"
#include "data/table/read_table.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// From 0, with no gaps.
std::vector<std::uint32_t> numbered_in_order(const auto& codes) {
  std::unordered_map<std::int64_t, std::uint32_t> numbers;
  std::vector<std::uint32_t> people;
  for (const auto code : codes) {
    const auto next = static_cast<std::uint32_t>(numbers.size());
    people.push_back(numbers.try_emplace(code, next).first->second);
  }
  return people;
}

}  // namespace

std::vector<std::uint32_t> people_of(const RawTable& table, const RowScan& scan,
                                     const std::string& person) {
  if (person.empty()) {
    std::vector<std::uint32_t> people = scan.group_of;
    std::ranges::sort(people);
    if (people.empty()) {
      people.resize(scan.rows);
      std::iota(people.begin(), people.end(), 0);
    }
    return people;
  }
  const std::vector<std::int32_t> codes = kept_columns(table, {person})[0].cells.codes;
  return numbered_in_order(values_by_design_row(
      table, scan, GroupOrder(scan.group_of),
      [&](const RawBlock& block, std::size_t row) { return codes[block.first_row + row]; }));
}

std::vector<std::uint32_t> read_people(const Source& source, const std::string& person,
                                       std::size_t rows, const ReadOptions& options) {
  std::vector<std::uint32_t> people(rows);
  std::iota(people.begin(), people.end(), 0);
  if (!person.empty()) {
    std::vector<RawColumn> wanted;
    want_kept_columns({person}, wanted);
    const RawTable table =
        read_table(source, {{person}, [&](const auto& /*header*/) { return wanted; }}, options);
    people = numbered_in_order(kept_columns(table, {person})[0].cells.codes);
  }
  if (people.size() != rows) {
    throw InputError("the file changed while it was read");
  }
  return people;
}

std::vector<std::size_t> people_in_dropped_rows(const RawTable& table, const RowScan& scan,
                                                const Plan& plan, const std::string& person) {
  const std::string& label = person.empty() ? plan.specification.group : person;
  const std::vector<std::int32_t> codes =
      label.empty() ? std::vector<std::int32_t>() : kept_columns(table, {label})[0].cells.codes;
  std::map<std::string, std::size_t> by_name;
  for (const PlannedColumn& column : plan.columns) {
    by_name.emplace(column.name, by_name.size());
  }
  std::vector<std::set<std::int64_t>> people(2 + 2 * by_name.size());
  for (std::size_t index = 0; index < table.blocks.size(); ++index) {
    const RawBlock& block = table.blocks[index];
    for (std::size_t row = 0; row < block.rows; ++row) {
      const auto lacks = [&](const auto& named) {
        const double cell = block.cell(row, named.second);
        return scan.types[named.second].is_missing(cell) && !is_in_empty_row(cell);
      };
      const auto lacking = scan.kept[index].keeps(row) ? 0 : std::ranges::count_if(by_name, lacks);
      if (lacking == 0) {
        continue;
      }
      const std::size_t at = block.first_row + row;
      const std::int64_t whose = codes.empty() ? static_cast<std::int64_t>(at) : codes[at];
      people[0].insert(whose);
      if (lacking > 1) {
        people[1].insert(whose);
      }
      for (std::size_t place = 0; const auto& named : by_name) {
        people[2 * ++place + (lacks(named) ? 0 : 1)].insert(whose);
      }
    }
  }
  std::vector<std::size_t> counts;
  std::ranges::transform(people, std::back_inserter(counts), std::ranges::size);
  return counts;
}

std::vector<std::size_t> count_people(const RawTable& table, const RowScan& scan,
                                      std::size_t column, std::span<const std::string> levels,
                                      std::span<const std::uint32_t> people) {
  constexpr std::uint32_t kNoLabel = UINT32_MAX;  // A row may lack one of several responses.
  const LabelIndex& seen = scan.levels.at(column);
  const std::vector<std::uint32_t> labels = values_by_design_row(
      table, scan, GroupOrder(scan.group_of), [&](const RawBlock& block, std::size_t row) {
        const double cell = block.cell(row, column);
        return scan.types[column].is_missing(cell) ? kNoLabel : seen.find(cell);
      });
  std::vector<std::size_t> level_of;
  for (const std::string& label : seen.labels) {
    level_of.push_back(std::ranges::lower_bound(levels, label) - levels.begin());
  }
  std::vector<std::pair<std::size_t, std::uint32_t>> members;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] != kNoLabel) {
      members.emplace_back(level_of[labels[row]], people[row]);
    }
  }
  std::ranges::sort(members);
  members.erase(std::unique(members.begin(), members.end()), members.end());
  std::vector<std::size_t> counts(levels.size());
  for (const auto& [level, person] : members) {
    ++counts[level];
  }
  return counts;
}

}  // namespace wmlr
