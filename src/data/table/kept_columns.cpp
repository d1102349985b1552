#include "data/table/kept_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "wmlr/error.hpp"

namespace wmlr {

void want_kept_columns(const std::vector<std::string>& names, std::vector<RawColumn>& wanted) {
  for (const std::string& name : names) {
    if (std::ranges::count(wanted, name, &RawColumn::name) == 0) {
      wanted.push_back({.name = name, .verbatim = true, .any_spelling = true, .use = "labels"});
    }
  }
}

std::vector<KeptColumn> kept_columns(const RawTable& table, const std::vector<std::string>& names) {
  std::vector<KeptColumn> kept;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(table.columns, name, &RawColumn::name);
    if (!found->place) {
      throw InputError(fmt::format("{}: no column {}", table.name, quote(name)));
    }
    const auto column = static_cast<std::size_t>(found - table.columns.begin());
    Labels labels{{}, found->words};
    std::unordered_map<double, std::int32_t> of_number;
    table.for_each_cell(column, {}, [&](std::size_t /*row*/, double cell) {
      if (std::isnan(cell)) {
        labels.codes.push_back(is_word(cell) ? static_cast<std::int32_t>(word_of(cell)) : -1);
        return;
      }
      const auto [entry, is_new] =
          of_number.try_emplace(cell, static_cast<std::int32_t>(labels.levels.size()));
      if (is_new) {
        labels.levels.push_back(number_label(cell));
      }
      labels.codes.push_back(entry->second);
    });
    kept.push_back({name, std::move(labels)});
  }
  return kept;
}

}  // namespace wmlr
