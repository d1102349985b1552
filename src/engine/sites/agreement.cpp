// Descriptions may come from remote sites, so nothing in them is trusted.
#include "engine/sites/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/cell_error.hpp"
#include "base/cells.hpp"
#include "base/dates.hpp"
#include "base/limits.hpp"
#include "model/formula/layout.hpp"
#include "model/formula/ordered_levels.hpp"

namespace wmlr {
namespace {

[[noreturn]] void refuse_description(const Description& site, const std::string& problem) {
  throw InputError(fmt::format("{}: its description is malformed: {}", site.site, problem));
}

void require_rows(const Description& site) {
  if (site.rows > 0) {
    return;
  }
  std::string cause = site.rows_dropped == 0 ? "it has no rows, or none with a positive weight"
                                             : "every row has a missing cell";
  const auto worst = std::ranges::max_element(site.missing, {}, &MissingCells::rows);
  if (worst != site.missing.end()) {
    cause += fmt::format("; column {} is missing in {} of {}", quote(worst->column), worst->rows,
                         site.rows_dropped);
  }
  throw InputError(fmt::format("{}: no rows to fit: {}", site.site, cause));
}

void require_dot_columns(const Description& site, const Description& other) {
  const std::set<std::string_view> own(site.dot_columns.begin(), site.dot_columns.end());
  for (const std::string& column : other.dot_columns) {
    if (!own.contains(column)) {
      throw InputError(fmt::format(
          "{}: no column {}, which '.' takes from {}; name the columns in the formula instead",
          site.site, quote(column), other.site));
    }
  }
}

// Sites list their variables in their own order, which is usually the plan's.
const VariableDescription& find_variable(const Description& site, const std::string& name,
                                         std::size_t likely) {
  if (likely < site.variables.size() && site.variables[likely].name == name) {
    return site.variables[likely];
  }
  const auto found = std::ranges::find(site.variables, name, &VariableDescription::name);
  if (found == site.variables.end()) {
    throw InputError(fmt::format("{}: no column {}", site.site, quote(name)));
  }
  return *found;
}

// Whether the variable is a column of dates that is a number: some site or all together have too
// many for levels.
bool counts_days(const std::vector<Description>& sites, const Variable& variable,
                 std::size_t place) {
  std::set<std::string_view> dates;
  bool numeric = false;
  for (const Description& site : sites) {
    const VariableDescription& seen = find_variable(site, variable.name, place);
    if (!std::ranges::all_of(seen.levels,
                             [](auto& text) { return parse_date(text).has_value(); })) {
      return false;
    }
    numeric |= !seen.categorical;
    dates.insert(seen.levels.begin(), seen.levels.end());
  }
  return variable.kind == Variable::Kind::kColumn && !dates.empty() &&
         (numeric || dates.size() > kMaxDateLevels);
}

// The columns that hold dates at some site. Numbers there at another have an unknown origin and
// unit: a spreadsheet counts days from 1900, and Stata from 1960.
std::vector<std::string> agreed_date_columns(const Plan& plan,
                                             const std::vector<Description>& sites) {
  std::vector<std::string> agreed;
  for (const PlannedColumn& column : plan.columns) {
    const auto has_dates = [&](const Description& site) {
      return std::ranges::count(site.date_columns, column.name) > 0;
    };
    const auto has_numbers = [&](const Description& site) {
      const auto seen = std::ranges::find(site.variables, column.name, &VariableDescription::name);
      return !has_dates(site) && (seen == site.variables.end() || !seen->categorical);
    };
    const auto dated = std::ranges::find_if(sites, has_dates);
    if (dated == sites.end() || !(column.numeric || column.as_is)) {
      continue;
    }
    if (const auto other = std::ranges::find_if(sites, has_numbers); other != sites.end()) {
      throw InputError(
          fmt::format("column {} holds dates in {} but numbers in {}; save them there as dates "
                      "such as 2024-01-31",
                      quote(column.name), dated->site, other->site));
    }
    agreed.push_back(column.name);
  }
  return agreed;
}

// Case tells symbols apart, such as the genotypes Aa and aa or the vowels in hAd and had. A word
// has three different letters, and no capital right after a small one.
bool is_ordinary_word(std::string_view level) {
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto rises = [&](char c, char next) { return is_small(c) && next >= 'A' && next <= 'Z'; };
  const std::string lower = lower_case(level);
  const std::set<char> characters(lower.begin(), lower.end());
  return std::ranges::count_if(characters, is_small) >= 3 &&
         std::ranges::adjacent_find(level, rises) == level.end();
}

// Male and male are one word typed in two ways.
void require_one_spelling(const Variable& variable, const std::set<std::string_view>& levels) {
  std::map<std::string, std::string_view> by_normalized;
  for (const std::string_view level : levels) {
    if (!is_ordinary_word(level)) {
      continue;
    }
    if (const auto [other, is_new] = by_normalized.try_emplace(normalized_label(level), level);
        !is_new) {
      throw InputError(fmt::format(
          "{} has the levels {} and {}; spell them alike, or if they do differ, write factor({})",
          quote(variable.name), quote(other->second), quote(level), formula_name(variable.name)));
    }
  }
}

void check_variable(const Description& site, const VariableDescription& seen,
                    const Variable& variable, bool is_response) {
  const bool numeric = is_response || variable.kind == Variable::Kind::kComputed;
  if (seen.categorical ? numeric : variable.kind == Variable::Kind::kFactor) {
    refuse_description(site, quote(seen.name) + " has the wrong type");
  }
  if (seen.levels.empty() == seen.categorical || seen.levels.size() != seen.level_rows.size() ||
      !std::ranges::all_of(seen.levels, is_label)) {
    refuse_description(site, quote(seen.name) + " has bad levels");
  }
}

// Nearly a level a row leaves nothing to estimate the noise from.
bool looks_like_identifier(std::size_t levels, double rows) {
  return levels >= 5 && static_cast<double>(levels) > 0.8 * rows;
}

void check_level_count(const Plan& plan, std::size_t index, std::size_t levels, double rows) {
  const Variable& variable = plan.variables[index];
  if (levels < 2) {
    throw InputError(quote(variable.name) +
                     " has one level in the complete rows, so it is constant; leave it out");
  }
  const PlannedColumn& column = plan.columns[plan.inputs[index][0]];
  if (levels > kMaxLevels || looks_like_identifier(levels, rows)) {
    throw InputError(fmt::format("{} has {} levels in {} rows{}", quote(variable.name), levels,
                                 rows, identifier_advice(column, levels)));
  }
  if (column.from_dot && variable.kind == Variable::Kind::kColumn && levels > kMaxDotLevels) {
    throw InputError(
        fmt::format("{0} has {1} levels, and '.' takes at most {2}{3}. To keep its levels, write "
                    "'. - {4} + factor({4})'",
                    quote(variable.name), levels, kMaxDotLevels, identifier_advice(column, levels),
                    formula_name(column.name)));
  }
}

// Whether a list of labels in the order of their codes still has the mark at its end.
bool is_whole(const std::vector<std::string>& labels) {
  return !labels.empty() && labels.back().empty();
}

bool is_bare_code(const std::string& name) { return parse_number(name, '.').has_value(); }

// A value is its code, but sites are matched by label. That is the same only if their labels come
// from one codebook, to which one file may have added. So it names a label that a second file
// lacks, although that file has some name of its own. A list that is not whole may lack any label,
// and counts only if `in_part`.
std::optional<std::string> codebook_conflict(const std::vector<Description>& sites,
                                             const std::string& name, std::size_t place,
                                             bool in_part) {
  if (std::ranges::all_of(sites, [&](const Description& site) {
        return find_variable(site, name, place).order.empty();
      })) {
    return std::nullopt;
  }
  std::map<std::set<std::string>, const Description*> codebooks;
  for (const Description& site : sites) {
    const VariableDescription& seen = find_variable(site, name, place);
    if (seen.order.empty() ? seen.categorical != seen.levels.empty() &&
                                 std::ranges::all_of(seen.levels, is_bare_code)
                           : in_part || is_whole(seen.order)) {
      const std::vector<std::string>& names = seen.order.empty() ? seen.levels : seen.order;
      codebooks.try_emplace({names.begin(), names.end()}, &site);
    }
  }
  for (const Description& site : sites) {
    const std::vector<std::string>& labels = find_variable(site, name, place).order;
    const std::set<std::string> own(labels.begin(), labels.end());
    for (const auto& [names, other] : codebooks) {
      const auto lacking = std::ranges::find_if(labels, [&theirs = names](const auto& label) {
        return !label.empty() && !is_bare_code(label) && !theirs.contains(label);
      });
      const bool bare = std::ranges::all_of(names, is_bare_code);
      if (lacking != labels.end() &&
          (bare || ((in_part || is_whole(labels)) && !std::ranges::includes(own, names)))) {
        return fmt::format(
            "{} has the label {} in {}, but {} in {}, and files are matched by label; give each "
            "code the same label in every file, or take the codes as amounts by as.numeric()",
            quote(name), quote(*lacking), site.site, bare ? "bare codes" : "other labels",
            other->site);
      }
    }
  }
  return std::nullopt;
}

// Each next level is the first in byte order that no site's codes put after one that is still to
// come.
std::vector<std::string> in_order(std::set<std::string_view> levels,
                                  const std::vector<Description>& sites, const Variable& variable,
                                  std::size_t place) {
  std::map<std::string_view, std::set<std::string_view>> follows;
  for (const Description& site : sites) {
    std::vector<std::string_view> order;
    std::ranges::copy_if(find_variable(site, variable.name, place).order, std::back_inserter(order),
                         [&levels](const std::string& label) { return levels.contains(label); });
    for (std::size_t rank = 1; rank < order.size(); ++rank) {
      follows[order[rank]].insert(order[rank - 1]);
    }
  }
  std::vector<std::string> ordered;
  while (!levels.empty()) {
    const auto next = std::ranges::find_if(levels, [&](std::string_view level) {
      return std::ranges::none_of(follows[level],
                                  [&](auto other) { return levels.contains(other); });
    });
    if (next == levels.end()) {
      throw InputError(
          fmt::format("the files give the labels of {} codes in different orders; "
                      "code them alike",
                      quote(variable.name)));
    }
    ordered.emplace_back(levels.extract(next).value());
  }
  return ordered;
}

std::vector<std::string> levels_of_response(const Plan& plan,
                                            const std::set<std::string_view>& seen,
                                            const std::vector<Description>& sites) {
  if (!plan.specification.levels.empty()) {
    return plan.specification.levels;
  }
  const Variable& response = plan.variables[0];
  const bool declared = std::ranges::any_of(sites, [&](const Description& site) {
    const std::vector<std::string>& order = find_variable(site, response.name, 0).order;
    return std::ranges::all_of(
        seen, [&order](std::string_view level) { return std::ranges::count(order, level) > 0; });
  });
  return ordered_levels(response.name, in_order(seen, sites, response, 0), declared);
}

void require_disjoint_groups(const std::vector<Description>& sites) {
  std::unordered_map<std::string_view, const Description*> homes;
  for (const Description& site : sites) {
    for (const std::string& label : site.group_labels) {
      const Description* home = homes.try_emplace(label, &site).first->second;
      if (home != &site) {
        throw CellError("group ", quote(label),
                        fmt::format(" is in both {} and {}; keep each group's rows in one file, or "
                                    "pass [[--local-groups]] if these are different groups",
                                    home->site, site.site));
      }
    }
  }
}

using LevelRows = std::map<std::string_view, std::size_t>;

// The first only: one is enough to make a reader look at the levels.
std::optional<Message> suspect_level(const std::string& name, const LevelRows& levels,
                                     bool rows_count_once) {
  std::map<std::string, std::string_view> by_normalized;
  for (const auto& [level, rows] : levels) {
    if (const auto [other, is_new] = by_normalized.try_emplace(normalized_label(level), level);
        !is_new) {
      return Message("similar-levels",
                     {.terms = {name}, .detail = quote(other->second) + " and " + quote(level)});
    }
    if (suggests_missing_label(level)) {
      return Message("missing-level", {.terms = {name, std::string(level)}, .remedy = {{"na"}}});
    }
  }
  for (const auto& [level, rows] : levels) {
    if (rows == 1 && rows_count_once && !parse_date(level)) {
      return Message("single-row-level", {.terms = {name, std::string(level)}});
    }
  }
  return std::nullopt;
}

}  // namespace

Schema agree(const Specification& specification, const std::vector<Description>& sites) {
  if (sites.empty()) {
    throw InputError("there is no data to fit");
  }
  const Description& first = sites.front();
  Schema schema{first.dot_columns, {}};
  const auto plan = make_plan(specification, schema.dot_columns);
  if (dot_columns_of(*plan, first.dot_columns) != first.dot_columns ||
      !std::ranges::all_of(first.dot_columns, is_label)) {
    refuse_description(first, "it has bad columns for '.'");
  }

  double rows = 0;
  for (const Description& site : sites) {
    require_rows(site);
    rows += static_cast<double>(site.rows);
    if (site.dot_columns != first.dot_columns) {
      require_dot_columns(site, first);
      require_dot_columns(first, site);
    }
  }
  schema.date_columns = agreed_date_columns(*plan, sites);
  for (std::size_t place = 0; place < plan->used.size(); ++place) {
    const Variable& variable = plan->variables[plan->used[place]];
    if (counts_days(sites, variable, place)) {
      continue;
    }
    if (const auto conflict = codebook_conflict(sites, variable.name, place, false)) {
      throw InputError(*conflict);
    }
    const Plan* response = plan->of_response(plan->used[place]);
    const bool is_ordinal = response != nullptr && response->response_has_levels;
    std::set<std::string_view> levels;
    for (const Description& site : sites) {
      const VariableDescription& seen = find_variable(site, variable.name, place);
      check_variable(site, seen, variable, response != nullptr && !response->response_may_be_text);
      if (&site != &first && !is_ordinal && seen.categorical == levels.empty()) {
        throw InputError(fmt::format(
            "column {} is text in {} but numeric in {}; if it is categorical, write factor({})",
            quote(variable.name), (seen.categorical ? site : first).site,
            (seen.categorical ? first : site).site, formula_name(variable.name)));
      }
      levels.insert(seen.levels.begin(), seen.levels.end());
    }
    if (is_ordinal) {
      schema.factors.push_back({variable.name, levels_of_response(*response, levels, sites)});
    } else if (!levels.empty()) {
      check_level_count(*plan, plan->used[place], levels.size(), rows);
      if (variable.kind == Variable::Kind::kColumn) {
        require_one_spelling(variable, levels);
      }
      schema.factors.push_back({variable.name, in_order(levels, sites, variable, place)});
    }
  }
  if (specification.group_scope == GroupScope::kGlobal && sites.size() > 1) {
    require_disjoint_groups(sites);
  }
  make_layout(specification, schema);  // Refuses too many terms before any site builds them.
  return schema;
}

void require_sound_sites(const Specification& specification,
                         const std::vector<Description>& sites) {
  std::ranges::for_each(sites, require_rows);
  if (specification.group_scope == GroupScope::kGlobal && sites.size() > 1) {
    require_disjoint_groups(sites);
  }
}

std::vector<Message> pooled_warnings(const Specification& specification,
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
  std::vector<Message> warnings;
  for (const auto& [name, levels] : variables) {
    if (const auto suspect =
            suspect_level(std::string(name), levels, specification.row_weights.empty())) {
      warnings.push_back(*suspect);
    }
  }
  for (std::size_t place = 0; !sites.empty() && place < sites[0].variables.size(); ++place) {
    const VariableDescription& variable = sites[0].variables[place];
    if (const auto conflict = variable.order.empty()
                                  ? std::nullopt
                                  : codebook_conflict(sites, variable.name, place, true)) {
      warnings.push_back({"different-labels", {.detail = *conflict}});
    }
  }
  std::set<std::pair<std::string_view, std::size_t>> seen;
  for (const Description& site : sites) {
    if (!seen.emplace(site.site, site.rows).second && site.site != kUnnamedTable) {
      warnings.push_back({"repeated-file", {.detail = site.site}});
      break;
    }
  }
  return warnings;
}

}  // namespace wmlr
