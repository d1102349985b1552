#include "data/table/people.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "data/table/build_design.hpp"
#include "data/table/kept_columns.hpp"

namespace wmlr {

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
  std::unordered_map<std::int32_t, std::uint32_t> numbers;
  return values_by_design_row(
      table, scan, GroupOrder(scan.group_of), [&](const RawBlock& block, std::size_t row) {
        const auto next = static_cast<std::uint32_t>(numbers.size());
        return std::uint32_t{numbers.try_emplace(codes[block.first_row + row], next).first->second};
      });
}

std::vector<std::size_t> count_people(const RawTable& table, const RowScan& scan,
                                      std::size_t column, std::span<const std::string> levels,
                                      std::span<const std::uint32_t> people) {
  const LabelIndex& seen = scan.levels.at(column);
  const std::vector<std::uint32_t> labels = values_by_design_row(
      table, scan, GroupOrder(scan.group_of),
      [&](const RawBlock& block, std::size_t row) { return seen.find(block.cell(row, column)); });
  std::vector<std::size_t> level_of;
  for (const std::string& label : seen.labels) {
    level_of.push_back(std::ranges::lower_bound(levels, label) - levels.begin());
  }
  std::vector<std::pair<std::size_t, std::uint32_t>> members;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    members.emplace_back(level_of[labels[row]], people[row]);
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
