#include "model/formula/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "base/cells.hpp"
#include "base/limits.hpp"
#include "model/families/family.hpp"
#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// The curvature of each row is kept for every pair of them.
constexpr std::size_t kMaxParameterTerms = 50;

void match_factors(Layout& layout) {
  const Plan& plan = *layout.plan;
  layout.factor_of.resize(plan.variables.size());
  std::size_t matched = 0;
  for (const std::size_t index : plan.used) {
    const Variable& variable = plan.variables[index];
    const auto factor = std::ranges::find(layout.factors, variable.name, &Factor::variable);
    const Plan* response = plan.of_response(index);
    if (factor == layout.factors.end() ||
        (response != nullptr && !response->response_may_be_text) ||
        variable.kind == Variable::Kind::kComputed) {
      if (variable.kind == Variable::Kind::kFactor) {
        throw InputError("the schema has no levels for " + quote(variable.name));
      }
      continue;
    }
    const std::vector<std::string>& levels = factor->levels;
    if (levels.size() < 2 || levels.size() > kMaxLevels ||
        std::set(levels.begin(), levels.end()).size() < levels.size()) {
      throw InputError(fmt::format("the schema needs 2 to {} distinct levels for {}", kMaxLevels,
                                   quote(variable.name)));
    }
    if (response != nullptr && levels.size() > 2 && !response->response_has_levels) {
      throw InputError(fmt::format(
          "[[--family binomial]] needs two levels in the response {}, but it has {}, "
          "starting with {}, {} and {}; if they have an order, use [[--family ordinal-logit]]",
          quote(variable.name), levels.size(), quote(levels[0]), quote(levels[1]),
          quote(levels[2])));
    }
    layout.factor_of[index] = factor - layout.factors.begin();
    ++matched;
  }
  if (matched != layout.factors.size()) {
    throw InputError("the schema has levels for a variable that the formula does not");
  }
}

void match_learned(Layout& layout) {
  const Plan& plan = *layout.plan;
  layout.expanders.resize(plan.variables.size());
  if (layout.still_learning()) {
    return;
  }
  const auto name_of = [&plan](std::size_t index) { return plan.variables[index].name; };
  if (!std::ranges::equal(layout.learned, plan.learners, {}, &Learned::variable, name_of)) {
    throw InputError("the schema has learned for other variables than the formula's");
  }
  auto next = layout.learned.begin();
  for (const std::size_t index : plan.used) {
    if (const Variable& variable = plan.variables[index]; variable.expansion) {
      layout.expanders[index].emplace(*variable.expansion,
                                      variable.learns() ? *next++ : Learned{variable.name});
    }
  }
}

// R would read a/b of two numbers as a + a:b, which is seldom what was meant.
void require_levels_in_nests(const Layout& layout, const TermSum& sum) {
  const auto has_levels = [&layout](std::size_t variable) {
    return layout.factor_of[variable] || layout.plan->variables[variable].logical;
  };
  for (const Term& nest : sum.nests) {
    if (std::ranges::none_of(nest, has_levels)) {
      throw InputError(
          "a/b nests b within the levels of a, but here a is a number; write I(a/b) to divide, or "
          "factor(a)/b to nest");
    }
  }
}

// One of the columns that a variable brings to a term.
struct Coding {
  std::string suffix;
  Multiplicand part;
};

// The base level is the first. Empty for a number.
std::vector<Coding> indicators_of(const Layout& layout, std::size_t index) {
  const Variable& variable = layout.plan->variables[index];
  if (variable.logical) {
    return {{"[FALSE]", {index, 0}}, {"[TRUE]", {index, 1}}};
  }
  std::vector<Coding> indicators;
  if (const std::optional<std::size_t> factor = layout.factor_of[index]) {
    const std::vector<std::string>& levels = layout.factors[*factor].levels;
    for (const std::string& level : levels) {
      indicators.push_back({"[" + level + "]", {index, indicators.size()}});
    }
    const auto base = variable.base ? find_level(*variable.base, levels) : std::size_t{0};
    if (!base) {
      throw InputError(fmt::format("column {} has no level {} in the complete rows, to be the base",
                                   quote(variable.columns[0]), quote(*variable.base)));
    }
    std::stable_partition(indicators.begin(), indicators.end(),
                          [&](const Coding& c) { return c.part.level == base; });
  }
  return indicators;
}

std::vector<Coding> numbers_of(const Variable& variable, std::size_t index) {
  const std::size_t width = variable.expansion ? variable.expansion->width() : 1;
  if (width == 1) {
    return {{"", {index}}};
  }
  std::vector<Coding> numbers;
  for (std::size_t column = 0; column < width; ++column) {
    numbers.push_back({fmt::format("[{}]", column + 1), {index, std::nullopt, column}});
  }
  return numbers;
}

// R's rule: a factor loses its base level when an earlier term, or the intercept, already spans
// the term without that factor.
bool margin_is_spanned(const std::vector<Term>& terms, std::size_t index, std::size_t variable) {
  Term margin = terms[index];
  std::erase(margin, variable);
  return margin.empty() ||
         std::any_of(terms.begin(), terms.begin() + static_cast<std::ptrdiff_t>(index),
                     [&](const Term& term) { return std::ranges::includes(term, margin); });
}

// Appends the columns of the terms, and returns their names by term. Within a term, the first
// variable's level changes fastest.
std::vector<std::vector<std::string>> append_columns(Layout& layout, const TermSum& sum) {
  std::vector<std::vector<std::string>> names(sum.terms.size());
  require_levels_in_nests(layout, sum);
  std::size_t room = kMaxTerms;
  bool needs_constant = !sum.intercept.value_or(true);  // The first factor then keeps every level.
  for (std::size_t index = 0; index < sum.terms.size(); ++index) {
    std::vector<DesignColumn> columns(1);
    for (const std::size_t variable : sum.terms[index]) {
      const Variable& named = layout.plan->variables[variable];
      std::vector<Coding> codings = indicators_of(layout, variable);
      if (codings.empty()) {
        codings = numbers_of(named, variable);
      } else if (!std::exchange(needs_constant, false) &&
                 margin_is_spanned(sum.terms, index, variable)) {
        codings.erase(codings.begin());
      }
      if (codings.size() * columns.size() > room) {
        throw InputError(fmt::format("the formula expands past the limit of {} terms, at {}",
                                     kMaxTerms, quote(named.name)));
      }
      std::vector<DesignColumn> longer;
      for (const Coding& coding : codings) {
        for (DesignColumn column : columns) {
          column.name += (column.product.empty() ? "" : ":") + named.name + coding.suffix;
          column.product.push_back(coding.part);
          longer.push_back(std::move(column));
        }
      }
      columns = std::move(longer);
    }
    room -= columns.size();
    for (DesignColumn& column : columns) {
      names[index].push_back(column.name);
      layout.columns.push_back(std::move(column));
    }
  }
  return names;
}

std::vector<std::string> distinct_names(const std::vector<std::vector<std::string>>& by_term) {
  std::vector<std::string> names;
  std::set<std::string_view> seen = {kInterceptTerm};
  for (const std::vector<std::string>& term : by_term) {
    for (const std::string& name : term) {
      if (!seen.insert(name).second) {
        throw InputError("two terms would be called " + quote(name) + "; rename the column");
      }
      names.push_back(name);
    }
  }
  return names;
}

// The names of the columns of some of the formula's terms, which the option has named.
std::vector<std::string> names_in(const Plan& plan, const TermSum& chosen,
                                  const std::string& option,
                                  const std::vector<std::vector<std::string>>& by_term) {
  std::vector<std::string> names;
  if (chosen.intercept.value_or(false)) {
    if (!plan.predictors.intercept.value_or(true)) {
      throw InputError(option + " names the intercept, but the formula has none");
    }
    names.emplace_back(kInterceptTerm);
  }
  std::set<Term> wanted(chosen.terms.begin(), chosen.terms.end());
  for (std::size_t index = 0; index < by_term.size(); ++index) {
    if (wanted.erase(plan.predictors.terms[index]) != 0) {
      names.insert(names.end(), by_term[index].begin(), by_term[index].end());
    }
  }
  if (!wanted.empty()) {
    std::string name;
    for (const std::size_t variable : *wanted.begin()) {
      name += (name.empty() ? "" : ":") + plan.variables[variable].name;
    }
    throw InputError(option + " names " + quote(name) + ", which is not a term of the formula");
  }
  return names;
}

// An empty product is a column of ones. The table's reader fills in the log constant.
void append_extras(Layout& layout) {
  const Plan& plan = *layout.plan;
  Terms& terms = layout.terms;
  const auto append = [&](std::optional<std::size_t> variable) {
    terms.extras.push_back(plan.variables[variable.value_or(0)].name);
    layout.columns.push_back(
        {terms.extras.back(), std::vector(variable ? 1 : 0, Multiplicand{variable.value_or(0)})});
  };
  if (plan.known_classes) {
    terms.known_classes = layout.factors[*layout.factor_of[*plan.known_classes]].levels.size();
    append(plan.known_classes);
  }
  if (plan.offset) {
    terms.offset = terms.extras.size();
    append(plan.offset);
  }
  const Outcome first = family_of(plan.specification).traits.first_outcome;
  if (first >= Outcome::kTrials) {
    append(plan.trials);
  }
  if (first >= Outcome::kLogConstant) {
    append(std::nullopt);
  }
  if (first >= Outcome::kResponse || plan.specification.point_mass || !terms.extras.empty()) {
    append(0);
  }
}

bool describes(const Layout& layout, const Specification& specification, const Schema& schema) {
  return layout.plan->specification == specification &&
         layout.plan->dot_columns == schema.dot_columns && layout.learned == schema.learned &&
         std::ranges::equal(layout.factors, schema.factors, [](const Factor& a, const Factor& b) {
           return a.variable == b.variable && a.levels == b.levels;
         });
}

}  // namespace

std::shared_ptr<const Layout> make_layout(const Specification& specification,
                                          const Schema& schema) {
  thread_local std::shared_ptr<const Layout> last;
  if (last && describes(*last, specification, schema)) {
    return last;
  }
  auto layout = std::make_shared<Layout>();
  layout->plan = make_plan(specification, schema.dot_columns);
  layout->factors = schema.factors;
  layout->learned = schema.learned;
  match_factors(*layout);
  match_learned(*layout);

  const Plan& plan = *layout->plan;
  Terms& terms = layout->terms;
  terms.response = plan.variables[0].name;
  terms.intercept = plan.predictors.intercept.value_or(true);
  const auto predictors = append_columns(*layout, plan.predictors);
  terms.predictors = distinct_names(predictors);
  terms.class_covariates = distinct_names(append_columns(*layout, plan.class_terms));
  for (const auto& [name, own, sum] : plan.formulas) {
    const std::vector<std::string> columns = distinct_names(append_columns(*layout, sum));
    if (columns.size() > kMaxParameterTerms) {
      throw InputError(fmt::format("{} has {} terms, past the limit of {}", formula_flag(name),
                                   columns.size(), kMaxParameterTerms));
    }
    if (!columns.empty()) {
      terms.formulas.push_back({name, own, terms.parameter_terms().size(), columns});
    }
  }
  terms.shared = names_in(plan, plan.shared, "[[--shared]]", predictors);
  for (const auto& [sum, components] : plan.nested) {
    for (const std::string& name : names_in(plan, sum, "[[--nested]]", predictors)) {
      terms.nested.push_back({name, components});
    }
  }
  for (const DesignColumn& column : layout->columns) {
    if (column.product.size() > 1 &&
        std::ranges::any_of(column.product,
                            [](const Multiplicand& part) { return part.level.has_value(); })) {
      terms.cells.push_back(column.name);
    }
  }
  if (plan.random) {
    terms.random_intercept = plan.random->intercept.value_or(true);
    terms.effects = distinct_names(append_columns(*layout, *plan.random));
    if (terms.random_terms() == 0 || terms.random_terms() > GroupEffects::kMost) {
      throw InputError(fmt::format("[[--random]] has {} terms, but must have 1 to {}",
                                   terms.random_terms(), GroupEffects::kMost));
    }
  }
  if (plan.time) {
    terms.time = plan.variables[*plan.time].name;
    layout->columns.push_back({terms.time, {Multiplicand{*plan.time}}});
  }
  append_extras(*layout);
  layout->columns.push_back({terms.response, {Multiplicand{}}});
  if (!terms.intercept && terms.predictors.empty()) {
    throw InputError("the formula " + quote(specification.formula) + " leaves no term to fit");
  }
  for (const PlannedResponse& response : plan.responses) {
    const Specification& own = response.plan->specification;
    layout->responses.push_back(make_layout(own, schema_for(own, schema)));
  }
  last = layout;
  return last;
}

std::vector<std::string> Layout::levels_in(const std::string& column) const {
  for (const std::size_t variable : plan->used) {
    if (const auto factor = factor_of[variable];
        factor && plan->variables[variable].columns[0] == column) {
      return factors[*factor].levels;
    }
  }
  return {};
}

Terms expand_terms(const Specification& specification, const Schema& schema) {
  return make_layout(specification, schema)->terms;
}

}  // namespace wmlr
