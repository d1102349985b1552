#include "federation/doubts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "design/cells.hpp"

namespace wmlr {
namespace {

using LevelRows = std::map<std::string_view, std::size_t>;

// The first doubt only: one is enough to make a reader look at the levels.
std::optional<std::string> doubt_about(const LevelRows& levels, bool rows_count_once) {
  std::map<std::string, std::string_view> skeletons;
  for (const auto& [level, rows] : levels) {
    if (const auto [other, is_new] = skeletons.try_emplace(label_skeleton(level), level); !is_new) {
      return fmt::format("the levels {} and {}, which look alike but are kept apart",
                         quote(other->second), quote(level));
    }
    if (suggests_missing_label(level)) {
      return fmt::format("the level {}; if it means missing, pass it to --na", quote(level));
    }
  }
  for (const auto& [level, rows] : levels) {
    if (rows == 1 && rows_count_once) {
      return fmt::format("the level {} in one row only; check its spelling", quote(level));
    }
  }
  return std::nullopt;
}

const Description* find_repeated_site(const std::vector<Description>& sites) {
  std::unordered_map<std::string_view, std::size_t> rows_by_name;
  for (const Description& site : sites) {
    const auto [earlier, is_new] = rows_by_name.try_emplace(site.site, site.rows);
    if (!is_new && earlier->second == site.rows && site.site != kUnnamedTable) {
      return &site;
    }
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> pooled_warnings(const Specification& specification,
                                         const std::vector<Description>& sites) {
  std::map<std::string_view, LevelRows> variables;
  for (const Description& site : sites) {
    for (const VariableDescription& variable : site.variables) {
      for (std::size_t i = 0; i < std::min(variable.levels.size(), variable.level_rows.size());
           ++i) {
        variables[variable.name][variable.levels[i]] += variable.level_rows[i];
      }
    }
  }
  std::vector<std::string> warnings;
  for (const auto& [name, levels] : variables) {
    if (const auto doubt = doubt_about(levels, specification.row_weights.empty())) {
      warnings.push_back(quote(name) + " has " + *doubt);
    }
  }
  if (const Description* site = find_repeated_site(sites)) {
    warnings.push_back(site->site + " is given more than once, and its rows count each time");
  }
  return warnings;
}

}  // namespace wmlr
