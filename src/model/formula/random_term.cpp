#include "model/formula/random_term.hpp"

#include <optional>
#include <string>
#include <string_view>

#include "base/cells.hpp"
#include "model/formula/formula_tokens.hpp"
#include "model/formula/responses.hpp"
#include "model/formula/variable.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr const char* kOneGrouping =
    "wmlr has one level of groups, named by one column; it has no nested or crossed groups";
constexpr const char* kFullCovariance =
    "wmlr always estimates the correlations of random effects, so put them in one term with one "
    "bar, as in (1 + t | id)";

struct RandomTerm {
  std::string effects;
  std::string group;
  std::string other_terms;  // The formula without it.
};

// Takes the tokens inside a bracket, up to its closing or to a bar of its own.
void skip_to_bar(Tokens& tokens) {
  for (int depth = 0; tokens.peek().kind != Token::Kind::kEnd; tokens.take()) {
    if (depth == 0 && (tokens.at('|') || tokens.at(')'))) {
      return;
    }
    depth += tokens.at('(') ? 1 : tokens.at(')') ? -1 : 0;
  }
}

// Reads "| id)".
std::string parse_grouping(Tokens& tokens) {
  tokens.expect('|');
  if (tokens.at('|')) {
    tokens.fail(kFullCovariance);
  }
  if (tokens.peek().kind != Token::Kind::kName) {
    tokens.fail("expected the column of groups, as in (1 | id)");
  }
  const Variable group = parse_variable(tokens);
  if (group.kind == Variable::Kind::kComputed || tokens.at_any({"/", ":", "+", "*"})) {
    tokens.fail(kOneGrouping);
  }
  tokens.expect(')');
  return group.columns[0];
}

// The term goes with the plus before it or, if it comes first, with the one after it.
std::string without_term(std::string_view formula, const Token& before, Tokens after) {
  const bool first = before.text == "~";
  if (first) {
    after.accept('+');
  }
  const std::string head(trim_blanks(formula.substr(0, before.offset + (first ? 1 : 0))));
  const std::string tail(formula.substr(after.peek().offset));
  return !tail.empty() ? head + " " + tail : first ? head + " 1" : head;
}

// A bar anywhere but in a bracket that is added on its own is left for the parser of terms.
std::optional<RandomTerm> find_random_term(std::string_view formula) {
  std::optional<RandomTerm> found;
  Tokens tokens(formula, "the formula");
  for (int depth = 0; tokens.peek().kind != Token::Kind::kEnd;) {
    const bool adds = depth == 0 && (tokens.at('~') || tokens.at('+'));
    depth += tokens.at('(') ? 1 : tokens.at(')') ? -1 : 0;
    const Token before = tokens.take();
    Tokens inside = tokens;
    if (!adds || !inside.accept('(')) {
      continue;
    }
    const std::size_t start = inside.peek().offset;
    skip_to_bar(inside);
    if (!inside.at('|')) {
      continue;
    }
    const std::string effects(trim_blanks(formula.substr(start, inside.peek().offset - start)));
    if (effects.empty()) {
      inside.fail("expected the terms that vary by group, as in (1 | id)");
    }
    const std::string group = parse_grouping(inside);
    if (found) {
      tokens.fail(group == found->group ? kFullCovariance : kOneGrouping);
    }
    if (inside.at('+') || inside.at('-') || inside.peek().kind == Token::Kind::kEnd) {
      found = {effects, group, without_term(formula, before, inside)};
    }
  }
  return found;
}

}  // namespace

Specification with_random_term_as_options(Specification specification) {
  if (!specification.other_responses.empty()) {
    return with_common_options(specification);
  }
  const std::optional<RandomTerm> term = find_random_term(specification.formula);
  if (!term) {
    return specification;
  }
  const std::string written = "the formula's (" + term->effects + " | " + term->group + ")";
  if (!specification.group.empty() || specification.group_scope == GroupScope::kWholeSite ||
      !specification.random.empty()) {
    throw InputError(written +
                     " gives the groups and their random effects, so it excludes [[--group]], "
                     "[[--group-by-site]] and [[--random]]");
  }
  specification.formula = term->other_terms;
  specification.group = term->group;
  specification.random = "~ " + term->effects;
  return specification;
}

}  // namespace wmlr
