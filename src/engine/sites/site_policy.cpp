#include "engine/sites/site_policy.hpp"

#include <fmt/format.h>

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

std::string refusal_for(const Objections& objections) {
  return fmt::format("the site's policy refuses the fit: {}", fmt::join(objections, "; "));
}

void refuse_if_any(const Objections& objections) {
  if (!objections.empty()) {
    throw PolicyRefusal(refusal_for(objections));
  }
}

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

Objections objections_to_plan(const SitePolicy& policy, const Plan& plan,
                              const std::vector<std::string>& header) {
  Objections objections;
  for (const std::string& column : plan.mentioned) {
    if (!lists(policy.columns, column)) {
      objections.push_back(
          fmt::format("column {} is not among those that it offers", quote(column)));
    } else if (!lists(header, column)) {
      objections.push_back("its file has no column " + quote(column));
    }
  }
  if (std::string objection = objection_to_learning(plan); !objection.empty()) {
    objections.push_back(std::move(objection));
  }
  if (!policy.group_digests && !plan.specification.group.empty() &&
      plan.specification.group_scope == GroupScope::kGlobal) {
    objections.emplace_back("it sends no digests of group labels, so pass --local-groups");
  }
  return objections;
}

std::string small_cell_objection(std::vector<std::string> variables, std::size_t people) {
  const char* const part = level_or_cell(variables);
  return fmt::format("{} has a {} with fewer than {} people", crossed(std::move(variables)), part,
                     people);
}

std::string reason_to_withhold(const Support& support, std::size_t people) {
  std::string where = support.column != nullptr ? " of " + quote(support.column->variable) : "";
  if (support.division != nullptr) {
    const std::vector<std::string>& variables = support.division->variables;
    where += fmt::format(" in a {} of {}", level_or_cell(variables), crossed(variables));
  }
  return support.counts_people() ? fmt::format("a class has fewer than {} people{}", people, where)
                                 : "one person makes up most of a sum" + where;
}

}  // namespace wmlr
