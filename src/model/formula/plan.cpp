#include "model/formula/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "base/cells.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "model/families/family.hpp"
#include "model/formula/ordered_levels.hpp"
#include "model/formula/random_term.hpp"
#include "model/formula/responses.hpp"
#include "model/terms.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

TermSum parse_option_terms(Tokens& tokens, const Plan& plan, Variables& variables) {
  TermSum sum = parse_terms(tokens, plan.dot_columns, variables);
  if (!sum.offsets.empty()) {
    tokens.fail("offset() belongs in the main formula");
  }
  return sum;
}

// "a + b @ 1, 2; c @ 3"
void parse_nested(Plan& plan, Variables& variables) {
  const std::string& text = plan.specification.nested;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(';', start), text.size());
    const std::string part = text.substr(start, end - start);
    const std::string terms = part.substr(0, part.rfind('@'));
    const std::string numbers = part.substr(std::min(part.size(), terms.size() + 1));
    Tokens of_terms(trim_blanks(terms) == kInterceptTerm ? std::string_view("1") : terms,
                    "[[--nested]]");
    auto& [sum, components] = plan.nested.emplace_back(
        parse_option_terms(of_terms, plan, variables), std::vector<std::size_t>());
    std::istringstream list(numbers + ',');
    std::size_t number = 0;
    for (char comma = 0; list >> number >> comma && comma == ',' && number > 0; comma = 0) {
      components.push_back(number - 1);
    }
    if (components.size() != static_cast<std::size_t>(std::ranges::count(numbers, ',')) + 1) {
      throw InputError("[[--nested]] has " + quote(part) +
                       ", but each part must give terms and their components, as in 'a@1; b@2,3'");
    }
    start = end + 1;
  }
}

// A column's name as it stands, or a call such as log(hours).
Variable parse_offset(const std::string& text) {
  if (!text.starts_with("log(") && !text.starts_with("I(")) {
    return column_variable(text);
  }
  Tokens tokens(text, "[[--offset]]");
  Variable variable = parse_variable(tokens);
  if (tokens.peek().kind != Token::Kind::kEnd) {
    tokens.fail("put the whole offset in I()");
  }
  return variable;
}

// Offsets add up, whether the formula or the option gives them.
void add_offset_and_trials(Plan& plan, std::optional<Variable> trials, Variables& variables) {
  const Specification& specification = plan.specification;
  std::vector<Variable> offsets = plan.predictors.offsets;
  if (!specification.offset.empty()) {
    offsets.push_back(parse_offset(specification.offset));
  }
  if (!offsets.empty()) {
    plan.offset = variables.add(offsets.size() == 1 ? offsets[0] : sum_of(offsets));
  }
  if (trials && (!family_of(specification).has_trials() || !specification.trials.empty())) {
    throw InputError("cbind(successes, failures) needs [[--family binomial]], and no [[--trials]]");
  }
  if (!trials && specification.trials.empty() && specification.family == "beta-binomial") {
    throw InputError(
        "[[--family beta-binomial]] needs [[--trials]] or cbind(successes, failures), because one "
        "trial cannot vary more than a binomial");
  }
  if (trials || !specification.trials.empty()) {
    plan.trials = variables.add(trials.value_or(column_variable(specification.trials)));
  }
}

void settle_kind_of_response(Plan& plan) {
  const Family& family = family_of(plan.specification);
  const Variable& response = plan.variables[0];
  if (response.kind == Variable::Kind::kFactor && (!family.is_ordinal() || response.base)) {
    throw InputError(
        "the response must be numeric; only an ordinal family takes factor(), with no base level");
  }
  const bool computed = response.kind == Variable::Kind::kComputed;
  if (family.is_ordinal() && computed && plan.specification.levels.empty()) {
    throw InputError(fmt::format("the response {} is computed, so list its values in [[--levels]]",
                                 quote(response.name)));
  }
  plan.response_has_levels = family.is_ordinal() && !computed;
  plan.response_may_be_text =
      plan.response_has_levels || (family.has_trials() && !plan.trials && !computed);
}

// They are shared terms, and come after those of the formula.
void add_bends(Plan& plan) {
  const auto is_bend = [&plan](const Term& term) {
    const std::optional<Expansion>& expansion = plan.variables[term[0]].expansion;
    return term.size() == 1 && expansion && expansion->kind == Expansion::Kind::kBend &&
           std::ranges::count(plan.predictors.terms, term) == 0;
  };
  if (!std::ranges::all_of(plan.bends.terms, is_bend) ||
      plan.bends.terms.empty() != plan.specification.bends.empty()) {
    throw InputError(
        "[[--bends]] takes only terms such as bend(age) and bend(age, 4), which the formula lacks");
  }
  for (const Term& term : plan.bends.terms) {
    plan.predictors.terms.push_back(term);
    plan.shared.terms.push_back(term);
  }
}

void parse_formulas(Plan& plan) {
  const Specification& specification = plan.specification;
  Variables variables;
  Tokens formula(specification.formula, "the formula");
  const Response response = parse_response(formula);
  variables.add(response.variable);
  plan.predictors = parse_terms(formula, plan.dot_columns, variables);

  const auto parse_one_sided = [&](const std::string& text, std::string_view role) {
    if (text.empty()) {
      return TermSum{};
    }
    Tokens tokens(text, role);
    tokens.accept('~');
    return parse_option_terms(tokens, plan, variables);
  };
  plan.class_terms = parse_one_sided(specification.class_formula, "[[--class-formula]]");
  for (std::size_t own = 0; const std::string& name : family_of(specification).own_names()) {
    if (const std::string& text = formula_for(name, specification); !text.empty()) {
      plan.formulas.push_back({name, own, parse_one_sided(text, formula_flag(name))});
    }
    ++own;
  }
  plan.shared = parse_one_sided(specification.shared, "[[--shared]]");
  plan.bends = parse_one_sided(specification.bends, "[[--bends]]");
  if (!specification.random.empty()) {
    plan.random = parse_one_sided(specification.random, "[[--random]]");
  }
  parse_nested(plan, variables);
  add_offset_and_trials(plan, response.trials, variables);
  if (response.event) {
    plan.trials = variables.add(*response.event);
  }
  if (const std::string& name = specification.start_classes; !name.empty()) {
    plan.known_classes =
        variables.add({Variable::Kind::kFactor, "factor(" + formula_name(name) + ")", {name}});
  }
  if (!specification.serial.empty()) {
    plan.time = variables.add(column_variable(specification.serial));
  }
  plan.variables = variables.all();
  settle_kind_of_response(plan);
  plan.has_dot = plan.predictors.has_dot || plan.class_terms.has_dot || plan.shared.has_dot;
  if (!plan.class_terms.intercept.value_or(true)) {
    throw InputError("[[--class-formula]] always has an intercept; remove its '0' or '- 1'");
  }
  for (const PlannedFormula& own : plan.formulas) {
    plan.has_dot |= own.sum.has_dot;
    if (!own.sum.intercept.value_or(true)) {
      throw InputError(fmt::format("{} always has an intercept; remove its '0' or '- 1'",
                                   formula_flag(own.name)));
    }
  }

  add_bends(plan);

  const std::vector<std::size_t> in_terms = plan.variables_in_terms();
  std::set<std::size_t> used(in_terms.begin(), in_terms.end());
  for (const std::optional<std::size_t> variable :
       {plan.offset, plan.trials, plan.known_classes, plan.time}) {
    if (variable) {
      used.insert(*variable);
    }
  }
  if (!used.insert(0).second) {
    throw InputError("the response " + quote(plan.variables[0].name) +
                     " cannot also be a predictor");
  }
  plan.used.assign(used.begin(), used.end());
  std::ranges::copy_if(used, std::back_inserter(plan.learners),
                       [&plan](std::size_t index) { return plan.variables[index].learns(); });
}

void plan_columns(Plan& plan) {
  std::unordered_map<std::string, std::size_t> places;
  const auto place_of = [&](const std::string& name) {
    const auto [entry, is_new] = places.try_emplace(name, plan.columns.size());
    if (is_new) {
      plan.columns.push_back({name});
    }
    return entry->second;
  };
  plan.inputs.resize(plan.variables.size());
  for (const std::size_t index : plan.used) {
    const Variable& variable = plan.variables[index];
    for (const std::string& name : variable.columns) {
      const bool computed = variable.kind == Variable::Kind::kComputed;
      const bool labelled = computed && variable.labels[plan.inputs[index].size()];
      plan.inputs[index].push_back(place_of(name));
      PlannedColumn& column = plan.columns[plan.inputs[index].back()];
      column.numeric |=
          !labelled && (computed || (index == 0 && !plan.response_may_be_text) ||
                        index == plan.offset || index == plan.trials || index == plan.time);
      column.as_is |= variable.kind == Variable::Kind::kColumn;
      column.factor |= variable.kind == Variable::Kind::kFactor || labelled ||
                       (index == 0 && plan.response_has_levels);
      (index == 0 ? column.responds : column.predicts) = true;
    }
  }
  for (const std::string& name : plan.dot_columns) {
    if (const auto entry = places.find(name); entry != places.end()) {
      plan.columns[entry->second].from_dot = true;
    }
  }
  if (!plan.specification.group.empty()) {
    plan.group = place_of(plan.specification.group);
  }
  const Specification& specification = plan.specification;
  const auto numeric_place = [&](const std::string& name, std::optional<std::size_t>& place) {
    if (!name.empty()) {
      plan.columns[place.emplace(place_of(name))].numeric = true;
    }
  };
  numeric_place(specification.row_weights, plan.weights);
  numeric_place(specification.group_weights, plan.group_weights);
  numeric_place(specification.sampling_weights,
                has_groups(specification) ? plan.group_weights : plan.weights);
  for (const PlannedColumn& column : plan.columns) {
    plan.mentioned.push_back(column.name);
  }
  for (const Variable& variable : plan.variables) {
    for (const std::string& name : variable.columns) {
      if (places.try_emplace(name, 0).second) {
        plan.mentioned.push_back(name);
      }
    }
  }
}

void check_noise(const Specification& specification) {
  const Family& family = family_of(specification);
  const Measurement measurement = Measurement::of(specification);
  const auto is_finite = [](std::optional<double> value) {
    return std::isfinite(value.value_or(0));
  };
  if (!is_finite(specification.lower_limit) || !is_finite(specification.upper_limit) ||
      !(measurement.lower < measurement.upper)) {
    throw InputError("[[--lower-limit]] and [[--upper-limit]] must be finite, and in that order");
  }
  if (!is_finite(specification.rounded_to) || measurement.step < 0 ||
      measurement.upper - measurement.lower < 1.5 * measurement.step) {
    throw InputError("[[--rounded-to]] must be 0 or more, and leave a level between the limits");
  }
  if (measurement.exact() && specification.sigma_formula.empty()) {
    return;
  }
  const char* option = specification.lower_limit   ? "[[--lower-limit]]"
                       : specification.upper_limit ? "[[--upper-limit]]"
                       : measurement.step > 0      ? "[[--rounded-to]]"
                                                   : "[[--sigma-formula]]";
  if (!family.traits.has_sigma) {
    throw InputError(fmt::format("{} needs a continuous response, but [[--family {}]] is of {}",
                                 option, specification.family,
                                 family.is_ordinal() ? "levels" : "counts"));
  }
  if (family.has_events() && !measurement.exact()) {
    throw InputError(fmt::format(
        "Surv(time, event) says how each time was observed, so it excludes {}", option));
  }
  if (!specification.serial.empty()) {
    throw InputError(fmt::format(
        "{} excludes [[--serial]], which needs an exact response with one noise level", option));
  }
  for (const double limit : {measurement.lower, measurement.upper}) {
    if (const std::string_view fault = family.fault(limit, 1);
        std::isfinite(limit) && !fault.empty()) {
      throw InputError(fmt::format("the limit {} {}", limit, fault));
    }
  }
  if (specification.point_mass && !measurement.interval_of(*specification.point_mass).is_point()) {
    throw InputError(
        "[[--point-mass]] must lie between the limits, and excludes [[--rounded-to]], because "
        "other rows could otherwise be recorded at that value");
  }
}

void check_parameter_formulas(const Specification& specification) {
  const Family& family = family_of(specification);
  const std::vector<std::string> names = family.own_names();
  for (const auto& [name, text] : specification.parameter_formulas) {
    const auto own = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (name != kSigmaName && family.takes_formula(own)) {
      continue;
    }
    const std::string reason =
        name == kSigmaName ? "its formula belongs in [[--sigma-formula]]"
        : family.is_ordinal()
            ? "an ordinal family has only thresholds, which must keep their order "
              "in every row; the main formula moves them together"
        : own < names.size()   ? "it describes how rows go together, so no one row can set it"
        : name == "zero_share" ? "only [[--zero-inflated]] counts have that"
        : names.empty() ? fmt::format("[[--family {}]] has only a mean", specification.family)
                        : fmt::format("[[--family {}]] has only its mean and '{}'",
                                      specification.family, fmt::join(names, "', '"));
    throw InputError(fmt::format("[[--parameter-formula]] names {}, but {}", quote(name), reason));
  }
}

void check_point_mass(const Specification& specification) {
  const Family& family = family_of(specification);
  const std::optional<double> point = specification.point_mass;
  if (point && family.has_events()) {
    throw InputError(
        "[[--point-mass]] excludes Surv(time, event), because a censored time has no one value");
  }
  if (point && !family.is_at_edge(*point) &&
      (!std::isfinite(*point) || !family.fault(*point, std::abs(*point)).empty())) {
    throw InputError("[[--point-mass]] must be a value that the response can take");
  }
}

void check_roles(const Specification& specification) {
  if (!specification.per_group.empty()) {
    throw InputError("[[--per-group]] is for one of several responses");
  }
  check_ordered_levels(specification);
  check_noise(specification);
  check_parameter_formulas(specification);
  if (specification.group_scope == GroupScope::kWholeSite && !specification.group.empty()) {
    throw InputError("[[--group]] and [[--group-by-site]] cannot be used together");
  }
  if (specification.group_scope == GroupScope::kLocal && specification.group.empty()) {
    throw InputError("[[--local-groups]] needs [[--group]]");
  }
  if (!specification.trials.empty() && !family_of(specification).has_trials()) {
    throw InputError("[[--trials]] needs [[--family binomial]]");
  }
  if (specification.zero_inflated && specification.point_mass == 0 && !has_groups(specification)) {
    throw InputError(
        "without [[--group]], [[--zero-inflated]] and [[--point-mass 0]] are the same model, so "
        "give only one");
  }
  if (!has_groups(specification) && !(specification.random + specification.serial).empty()) {
    throw InputError(fmt::format("[[{}]] needs [[--group]], to say whose rows belong together",
                                 specification.random.empty() ? "--serial" : "--random"));
  }
  if (!specification.serial.empty() && !specification.row_weights.empty()) {
    throw InputError(
        "[[--serial]] excludes [[--weights]], because copies of a row would show that it has no "
        "independent noise; use [[--group-weights]]");
  }
  check_point_mass(specification);
  if (!specification.group_weights.empty() && !has_groups(specification)) {
    throw InputError("[[--group-weights]] needs [[--group]] or [[--group-by-site]]");
  }
  const std::string& counts =
      has_groups(specification) ? specification.group_weights : specification.row_weights;
  if (!specification.sampling_weights.empty() && !counts.empty()) {
    throw InputError(
        "[[--sampling-weights]] cannot be used with [[--weights]] or [[--group-weights]]");
  }
}

}  // namespace

std::shared_ptr<const Plan> make_plan(const Specification& specification,
                                      const std::vector<std::string>& dot_columns) {
  constexpr std::size_t kRemembered = 4;
  thread_local std::deque<std::pair<Specification, std::shared_ptr<const Plan>>> recent;
  for (const auto& [given, plan] : recent) {
    if (plan->dot_columns == dot_columns && given == specification) {
      return plan;
    }
  }
  if (!specification.other_responses.empty()) {
    return std::make_shared<Plan>(plan_of_several(specification, dot_columns));
  }
  auto plan = std::make_shared<Plan>();
  plan->specification = with_random_term_as_options(specification);
  check_roles(plan->specification);
  plan->dot_columns = dot_columns;
  parse_formulas(*plan);
  plan_columns(*plan);
  recent.emplace_front(specification, plan);
  recent.resize(std::min(recent.size(), kRemembered));
  return plan;
}

std::vector<std::size_t> Plan::variables_in_terms() const {
  std::vector sums{predictors, class_terms, random.value_or(TermSum())};
  std::ranges::transform(formulas, std::back_inserter(sums), &PlannedFormula::sum);
  std::vector<std::size_t> all;
  for (const TermSum& sum : sums) {
    for (const Term& term : sum.terms) {
      all.insert(all.end(), term.begin(), term.end());
    }
  }
  return all;
}

void add_parameter_formula(const std::string& name, const std::string& text,
                           Specification& specification) {
  if (!std::exchange(formula_for(name, specification), text).empty()) {
    throw InputError(fmt::format("[[--parameter-formula]] gives {} a second formula", quote(name)));
  }
}

std::vector<std::string> dot_columns_of(const Plan& plan, const std::vector<std::string>& header) {
  std::vector<std::string> columns;
  if (!plan.has_dot) {
    return columns;
  }
  if (!plan.responses.empty()) {
    columns = header;
    for (const PlannedResponse& response : plan.responses) {
      Plan own = *response.plan;
      own.has_dot = true;
      columns = dot_columns_of(own, columns);
    }
    return columns;
  }
  const std::vector<std::string>& response = plan.variables[0].columns;
  const Specification& s = plan.specification;
  std::vector roles = {s.group, s.row_weights, s.group_weights, s.sampling_weights,
                       s.start_classes};
  for (const std::optional<std::size_t> variable : {plan.offset, plan.trials}) {
    if (variable) {
      std::ranges::copy(plan.variables[*variable].columns, std::back_inserter(roles));
    }
  }
  columns.reserve(header.size());
  for (const std::string& name : header) {
    const bool row_names = name == "Unnamed: 0";  // What pandas calls the unnamed first column.
    if (!name.empty() && !row_names && std::ranges::count(roles, name) == 0 &&
        std::ranges::find(response, name) == response.end()) {
      columns.push_back(name);
    }
  }
  return columns;
}

std::string identifier_advice(const PlannedColumn& column, std::size_t levels) {
  return (levels > kMaxLevels ? ", past the limit of " + std::to_string(kMaxLevels) + " levels"
                              : "") +
         ". It looks like an identifier or a date: " +
         (column.from_dot ? "leave it out with '. - " + formula_name(column.name) + "'"
                          : "leave it out") +
         ", make it a number or a date such as 2024-01-31, or pass it to [[--group]]";
}

namespace {

// The name of the variable that has this role in the plan. Without the columns that "." stands for,
// a sound specification may have no plan, and then only its option can give the name.
std::string name_in_role(const Specification& specification, std::optional<std::size_t> Plan::*role,
                         const std::string& option) {
  try {
    const auto plan = make_plan(specification, {});
    const std::optional<std::size_t> variable = (*plan).*role;
    return variable && option.empty() ? plan->variables[*variable].name : option;
  } catch (const InputError&) {
    return option;
  }
}

}  // namespace

std::string offset_name(const Specification& specification) {
  return name_in_role(specification, &Plan::offset, specification.offset);
}

std::string trials_name(const Specification& specification) {
  return has_survival_response(specification.formula)
             ? ""
             : name_in_role(specification, &Plan::trials, specification.trials);
}

std::string objection_to_learning(const Plan& plan) {
  for (const std::size_t index : plan.learners) {
    if (const Variable& variable = plan.variables[index]; variable.expansion->learns_knots()) {
      return fmt::format(
          "{} would put its knots at the values of single rows, which may not leave their sites; "
          "name them all, as in {}({}, knots = c(6, 14), Boundary.knots = c(0, 20))",
          quote(variable.name), variable.name.substr(0, variable.name.find('(')),
          variable.expansion->argument);
    }
  }
  return {};
}

bool has_groups(const Specification& specification) {
  return !specification.group.empty() || specification.group_scope == GroupScope::kWholeSite;
}

}  // namespace wmlr
