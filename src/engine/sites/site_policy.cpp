#include "engine/sites/site_policy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace wmlr {
namespace {

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::string crossed(std::vector<std::string> variables) {
  for (std::string& name : variables) {
    name = quote(name);
  }
  return fmt::format("{}", fmt::join(variables, " by "));
}

const char* level_or_cell(const std::vector<std::string>& variables) {
  return variables.size() > 1 ? "cell" : "level";
}

}  // namespace

// A column that has another's new name, and no new name of its own, is hidden.
void rename_columns(const SitePolicy& policy, std::vector<std::string>& header) {
  for (std::string& name : header) {
    const auto takes_it = [&name](const auto& renamed) { return renamed.second == name; };
    if (const auto renamed = policy.new_names.find(name); renamed != policy.new_names.end()) {
      name = renamed->second;
    } else if (std::ranges::any_of(policy.new_names, takes_it)) {
      name.clear();
    }
  }
}

std::vector<double> SitePolicy::margins(std::span<const Support> supports) const {
  std::vector<double> all;
  for (std::size_t place = 0; pool && place < supports.size(); ++place) {
    pool->add_margins(supports[place], all);
  }
  return all;
}

Judgement SitePolicy::judge(const Support& support, Limit own,
                            std::span<const double>& signs) const {
  return pool ? std::max(own.judge(support), pool->judge(signs)) : own.judge(support);
}

std::vector<Judgement> SitePolicy::judge(std::span<const Support> supports, Limit own,
                                         std::span<const double>& signs) const {
  std::vector<Judgement> judgements;
  for (const Support& support : supports) {
    judgements.push_back(judge(support, own, signs));
  }
  return judgements;
}

void Objections::add(std::string cause, std::string detail) {
  if (!lists(causes, cause)) {
    causes.push_back(std::move(cause));
  }
  if (!detail.empty()) {
    details.push_back(std::move(detail));
  }
}

void Objections::refuse_if_any() const {
  const std::string refusal =
      fmt::format("the site's policy refuses the fit: {}", fmt::join(causes, "; "));
  if (!details.empty()) {
    throw CellError(
        refusal + "; its operator sees which: ", fmt::format("{}", fmt::join(details, ", ")), "");
  }
  if (!causes.empty()) {
    throw PolicyRefusal(refusal);
  }
}

Objections objections_to_plan(const SitePolicy& policy, const Plan& plan,
                              const std::vector<std::string>& header) {
  Objections objections;
  for (const std::string& column : plan.mentioned) {
    if (!lists(policy.columns, column)) {
      objections.add(fmt::format("column {} is not among those that it offers", quote(column)));
    } else if (!lists(header, column)) {
      objections.add("its file has no column " + quote(column));
    }
  }
  if (std::string objection = objection_to_learning(plan); !objection.empty()) {
    objections.add(std::move(objection));
  }
  if (!policy.group_digests && !plan.specification.group.empty() &&
      plan.specification.group_scope == GroupScope::kGlobal) {
    objections.add("it sends no digests of group labels, so fit with [[--local-groups]]");
  }
  return objections;
}

ReadOptions reading_under(const SitePolicy& policy, std::shared_ptr<const Plan> plan,
                          std::size_t threads) {
  const auto on_header = [policy, plan = std::move(plan)](std::vector<std::string>& header) {
    rename_columns(policy, header);
    objections_to_plan(policy, *plan, header).refuse_if_any();
  };
  return {.threads = threads,
          .offered = policy.columns,
          .on_header = on_header,
          .person = policy.person};
}

std::vector<std::string> levels_to_name(const SitePolicy& policy, const std::string& column,
                                        std::span<const std::string> levels,
                                        std::span<const std::size_t> people, std::size_t least,
                                        Objections& objections) {
  const auto declared = policy.declared_levels.find(column);
  std::vector<std::string> named;
  if (policy.declared_levels.empty()) {
    for (std::size_t level = 0; level < levels.size(); ++level) {
      if (people[level] >= least) {
        named.push_back(levels[level]);
      }
    }
  } else if (declared == policy.declared_levels.end()) {
    objections.add(quote(column) + " is categorical, and the roster declares no levels for it");
  } else {
    named = declared->second;
    const auto stray = std::ranges::find_if(
        levels, [&named](const std::string& level) { return !lists(named, level); });
    if (stray != levels.end()) {
      objections.add(quote(column) + " has a level that the roster does not declare",
                     "the roster lacks the level " + quote(*stray));
    }
  }
  std::ranges::sort(named);  // Their order would tell of the first rows.
  return named;
}

std::string small_cell_objection(std::vector<std::string> variables, std::size_t people) {
  const char* const part = level_or_cell(variables);
  return fmt::format("{} has a {} with fewer than {} people", crossed(std::move(variables)), part,
                     people);
}

std::string in_cell_of(const std::vector<std::string>& variables) {
  return fmt::format(" in a {} of {}", level_or_cell(variables), crossed(variables));
}

std::string reason_to_withhold(const Support& support, std::size_t people) {
  std::string where = support.column != nullptr ? " of " + quote(support.column->variable) : "";
  if (support.division != nullptr) {
    where += in_cell_of(support.division->variables);
  }
  return support.counts_people() ? fmt::format("a class has fewer than {} people{}", people, where)
                                 : "one person makes up most of a sum" + where;
}

}  // namespace wmlr
