#include "model/formula/responses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.hpp"
#include "model/families/family.hpp"
#include "model/formula/formula.hpp"
#include "model/formula/random_term.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMostResponses = 100;

// A survival time describes a person, however many visits repeat it.
bool belongs_to_group(const Specification& whole, const Specification& response) {
  Tokens tokens(response.formula, "the formula");
  const std::vector<std::string> columns = parse_response(tokens).variable.columns;
  return has_groups(response) &&
         (has_survival_response(response.formula) ||
          std::ranges::find_first_of(columns, whole.per_group) != columns.end());
}

bool depends_on(const Plan& plan, const Variable& response) {
  return plan.variables[0].name == response.name ||
         std::ranges::any_of(plan.variables_in_terms(), [&](std::size_t variable) {
           const std::vector<std::string>& columns = plan.variables[variable].columns;
           return std::ranges::find_first_of(columns, response.columns) != columns.end();
         });
}

void refuse_meaningless(const Specification& whole, const Plan& plan) {
  for (const PlannedResponse& response : plan.responses) {
    const Specification& own = response.plan->specification;
    const Variable& variable = response.plan->variables[0];
    if (own.point_mass || !own.nested.empty()) {
      throw InputError(
          "[[--point-mass]] and [[--nested]] single out classes by their place in one response, so "
          "they exclude several responses");
    }
    if (response.per_group && !own.row_weights.empty()) {
      throw InputError(quote(variable.name) +
                       " belongs to the group, so [[--weights]] cannot repeat it; to repeat whole "
                       "groups, use [[--group-weights]]");
    }
    for (const PlannedResponse& other : plan.responses) {
      if (&other != &response && depends_on(*other.plan, variable)) {
        throw InputError(quote(variable.name) +
                         " is a response, so it cannot stand in another formula: within a class, "
                         "the responses are independent");
      }
    }
  }
  for (const std::string& name : whole.per_group) {
    const auto column = std::ranges::find(plan.columns, name, &PlannedColumn::name);
    if (!has_groups(plan.specification) || column == plan.columns.end() || !column->responds) {
      throw InputError(fmt::format(
          "[[--per-group]] names {}, but needs [[--group]] and the column of a response",
          quote(name)));
    }
  }
}

// What was asked of every response is for those that can have it. If none can, it stays, to be
// refused.
template <typename Value>
void keep_where_it_suits(std::vector<Specification>& all, Value Specification::*option,
                         const auto& suits) {
  if (std::ranges::count(all, all[0].*option, option) < std::ssize(all) ||
      std::ranges::none_of(all, suits)) {
    return;
  }
  for (Specification& response : all) {
    if (!suits(response)) {
      response.*option = Value();
    }
  }
}

// The response's parameter that "theta" or "theta[y]" names, or nothing.
std::string parameter_named(const std::string& key, const Specification& response) {
  Tokens tokens(response.formula, "the formula");
  const std::string own = parse_response(tokens).variable.name;
  for (const std::string& name : family_of(response).own_names()) {
    if (key == name || key == fmt::format("{}[{}]", name, own)) {
      return name;
    }
  }
  return {};
}

// Likewise, a formula is for each response that has its parameter.
void share_out_formulas(std::vector<Specification>& all) {
  const std::vector<Specification> given = all;
  for (Specification& response : all) {
    for (const auto& formula : std::exchange(response.parameter_formulas, {})) {
      const auto takes_it = [&key = formula.first](const Specification& other) {
        return other.parameter_formulas.contains(key) && !parameter_named(key, other).empty();
      };
      if (const std::string name = parameter_named(formula.first, response); !name.empty()) {
        add_parameter_formula(name, formula.second, response);
      } else if (std::ranges::none_of(given, takes_it)) {
        response.parameter_formulas.insert(formula);
      }
    }
  }
}

template <typename Item>
std::size_t place_or_append(std::vector<Item>& items, const Item& item, const auto& key) {
  const auto found = std::ranges::find(items, key(item), key);
  const auto place = static_cast<std::size_t>(found - items.begin());
  if (place == items.size()) {
    items.push_back(item);
  }
  return place;
}

// Adds the response's columns and variables to those of the whole.
void merge_into(Plan& plan, PlannedResponse& response) {
  const Plan& own = *response.plan;
  std::vector<std::size_t> places;
  for (const PlannedColumn& column : own.columns) {
    places.push_back(
        place_or_append(plan.columns, column, [](const PlannedColumn& of) { return of.name; }));
    PlannedColumn& merged = plan.columns[places.back()];
    for (const auto use :
         {&PlannedColumn::numeric, &PlannedColumn::as_is, &PlannedColumn::factor,
          &PlannedColumn::predicts, &PlannedColumn::responds, &PlannedColumn::from_dot}) {
      merged.*use |= column.*use;
    }
  }
  for (const Variable& variable : own.variables) {
    response.variables.push_back(place_or_append(
        plan.variables, variable, [](const Variable& of) { return std::pair(of.kind, of.name); }));
  }
  plan.inputs.resize(plan.variables.size());
  for (const std::size_t variable : own.used) {
    const std::size_t merged = response.variables[variable];
    place_or_append(plan.used, merged, std::identity());
    plan.inputs[merged].clear();
    for (const std::size_t column : own.inputs[variable]) {
      plan.inputs[merged].push_back(places[column]);
    }
    if (variable == 0 || variable == own.trials) {
      response.outcomes.push_back(merged);
    }
  }
  for (const std::string& name : own.mentioned) {
    place_or_append(plan.mentioned, name, std::identity());
  }
  plan.has_dot |= own.has_dot;
}

// A row may lack the columns that describe a response, unless a term or a weight needs them too.
void mark_gaps(Plan& plan) {
  const auto mark = [&plan](std::size_t variable, bool may_lack) {
    for (const std::size_t column : plan.inputs[variable]) {
      plan.columns[column].may_lack = may_lack;
    }
  };
  for (const PlannedResponse& response : plan.responses) {
    for (const std::size_t variable : response.outcomes) {
      mark(variable, true);
    }
  }
  for (const PlannedResponse& response : plan.responses) {
    const Plan& own = *response.plan;
    const std::vector<std::size_t> needed = own.variables_in_terms();
    for (const std::size_t variable : own.used) {
      const std::size_t merged = response.variables[variable];
      if (std::ranges::count(response.outcomes, merged) == 0 ||
          std::ranges::count(needed, variable) > 0) {
        mark(merged, false);
      }
    }
  }
  for (const std::optional<std::size_t> column : {plan.group, plan.weights, plan.group_weights}) {
    if (column) {
      plan.columns[*column].may_lack = false;
    }
  }
}

}  // namespace

const Plan* Plan::of_response(std::size_t variable) const {
  const auto found = std::ranges::find(
      responses, variable, [](const PlannedResponse& response) { return response.variables[0]; });
  return found != responses.end() ? found->plan.get() : variable == 0 ? this : nullptr;
}

std::vector<Specification> responses_of(const Specification& specification) {
  if (specification.other_responses.empty()) {
    return {specification};
  }
  if (specification.other_responses.size() >= kMostResponses) {
    throw InputError(fmt::format("a model has at most {} responses", kMostResponses));
  }
  std::vector<Specification> all{specification};
  std::ranges::copy(specification.other_responses, std::back_inserter(all));
  std::string group = specification.group;
  for (Specification& response : all) {
    if (response.formula.empty()) {
      throw InputError(fmt::format(
          "an option has a value for each of {} responses, so [[--formula]] needs as many",
          all.size()));
    }
    response.other_responses.clear();
    response.per_group.clear();
    response.group.clear();
    response.group_scope = specification.group_scope;
    response = with_random_term_as_options(response);
    if (!response.group.empty() && !group.empty() && response.group != group) {
      throw InputError(
          fmt::format("the responses share their classes, so they need one column of groups, not "
                      "both {} and {}",
                      quote(group), quote(response.group)));
    }
    group = response.group.empty() ? group : response.group;
  }
  keep_where_it_suits(all, &Specification::random, [&](Specification response) {
    response.group = group;
    return !belongs_to_group(specification, response);
  });
  keep_where_it_suits(all, &Specification::serial, [&](Specification response) {
    response.group = group;
    return response.family == "normal" && !belongs_to_group(specification, response);
  });
  keep_where_it_suits(all, &Specification::levels, [](const Specification& response) {
    return family_named(response.family).is_ordinal();
  });
  keep_where_it_suits(all, &Specification::zero_inflated, [](const Specification& response) {
    const Family& family = family_named(response.family);
    return family.is_discrete() && !family.is_ordinal() &&
           (!family.has_trials() || !trials_name(response).empty());
  });
  keep_where_it_suits(all, &Specification::sigma_formula, [](const Specification& response) {
    return family_named(response.family).traits.has_sigma;
  });
  for (const auto end : {&Specification::scale_min, &Specification::scale_max}) {
    keep_where_it_suits(all, end, [](const Specification& of) { return of.family == "beta"; });
  }
  share_out_formulas(all);
  for (Specification& response : all) {
    response.group = group;
    for (const auto common :
         {&Specification::class_formula, &Specification::row_weights, &Specification::group_weights,
          &Specification::sampling_weights, &Specification::start_classes}) {
      response.*common = specification.*common;
    }
  }
  return all;
}

Specification with_common_options(const Specification& specification) {
  const std::vector<Specification> all = responses_of(specification);
  Specification whole = all[0];
  whole.other_responses.assign(all.begin() + 1, all.end());
  whole.per_group = specification.per_group;
  return whole;
}

Plan plan_of_several(const Specification& specification,
                     const std::vector<std::string>& dot_columns) {
  const std::vector<Specification> all = responses_of(specification);
  Plan plan = *make_plan(all[0], dot_columns);
  plan.specification = with_common_options(specification);
  for (const Specification& own : all) {
    PlannedResponse response{make_plan(own, dot_columns), belongs_to_group(specification, own)};
    merge_into(plan, response);
    plan.responses.push_back(std::move(response));
  }
  std::ranges::sort(plan.used);
  plan.learners.clear();
  std::ranges::copy_if(plan.used, std::back_inserter(plan.learners),
                       [&plan](std::size_t index) { return plan.variables[index].learns(); });
  mark_gaps(plan);
  refuse_meaningless(specification, plan);
  return plan;
}

Schema schema_for(const Specification& response, const Schema& schema) {
  const auto plan = make_plan(response, schema.dot_columns);
  Schema own{schema.dot_columns, {}, {}, schema.date_columns};
  for (const std::size_t used : plan->used) {
    const std::string& name = plan->variables[used].name;
    std::ranges::copy_if(schema.factors, std::back_inserter(own.factors),
                         [&name](const Factor& factor) { return factor.variable == name; });
    std::ranges::copy_if(schema.learned, std::back_inserter(own.learned),
                         [&name](const Learned& learned) { return learned.variable == name; });
  }
  return own;
}

std::vector<Terms> terms_of_parts(const Layout& layout) {
  std::vector<Terms> parts(1);
  parts[0].class_covariates = layout.terms.class_covariates;
  parts[0].cells = layout.terms.cells;
  parts[0].known_classes = layout.terms.known_classes;
  parts[0].extras.resize(layout.terms.known_classes > 0 ? 1 : 0);
  for (const auto& response : layout.responses) {
    parts.emplace_back(response->terms).class_covariates.clear();
  }
  return parts;
}

std::vector<PartColumns> columns_of_parts(const Layout& layout) {
  std::vector<PartColumns> parts;
  for (const Terms& terms : terms_of_parts(layout)) {
    parts.push_back({Dimensions::of(terms),
                     parts.empty() ? terms.class_covariates.size() : parts.back().end()});
  }
  return parts;
}

PartColumns columns_of_response(const Layout& layout, std::size_t index) {
  return {Dimensions::of(layout.responses[index]->terms),
          columns_of_parts(layout)[1 + index].first};
}

Dimensions joint_dimensions(const Layout& layout) {
  return {.extras = columns_of_parts(layout).back().end() - 1};
}

std::vector<HeldColumn> held_columns(const Layout& layout) {
  using enum HeldColumn::Role;
  std::vector<HeldColumn> held;
  if (layout.responses.empty()) {
    for (const DesignColumn& column : layout.columns) {
      held.push_back(
          {column, held.size() < Dimensions::of(layout.terms).first_extra() ? kTerm : kExtra});
    }
    held.back().role = kWorking;
    return held;
  }
  held.resize(joint_dimensions(layout).columns());
  for (std::size_t index = 0; index < layout.responses.size(); ++index) {
    const PartColumns part = columns_of_response(layout, index);
    for (std::size_t column = 0; HeldColumn & own : held_columns(*layout.responses[index])) {
      for (Multiplicand& factor : own.column.product) {
        factor.variable = layout.plan->responses[index].variables[factor.variable];
      }
      const std::size_t place = part.place_of(column++);
      own.part = place < part.first ? 0 : 1 + index;
      held[place] = std::move(own);
    }
    held[part.presence()] = {{layout.responses[index]->terms.response, {}}, kPresence, 1 + index};
  }
  return held;
}

Specification response_in(const Specification& whole, std::size_t index) {
  if (index > 0) {
    return whole.other_responses[index - 1];
  }
  Specification first = whole;
  first.other_responses.clear();
  first.per_group.clear();
  return first;
}

Specification with_response(Specification whole, std::size_t index, Specification response) {
  if (index > 0) {
    whole.other_responses[index - 1] = std::move(response);
    return whole;
  }
  response.other_responses = std::move(whole.other_responses);
  response.per_group = std::move(whole.per_group);
  return response;
}

std::vector<std::size_t> bends_in(const Plan& plan) {
  std::vector<std::size_t> variables;
  for (const Term& bend : plan.bends.terms) {
    variables.push_back(bend[0]);
  }
  for (const PlannedResponse& response : plan.responses) {
    for (const Term& bend : response.plan->bends.terms) {
      place_or_append(variables, response.variables[bend[0]], std::identity());
    }
  }
  return variables;
}

std::string formulas_of(const Specification& specification) {
  std::string text = specification.formula;
  for (const Specification& other : specification.other_responses) {
    text += "; " + other.formula;
  }
  return text;
}

}  // namespace wmlr
