#include "model/formula/variable.hpp"

#include "base/text.hpp"
#include "model/formula/arithmetic.hpp"
#include "model/formula/expansion_call.hpp"

namespace wmlr {
namespace {

bool is_factor_call(const std::string& name) {
  return name == "factor" || name == "as.factor" || name == "C" || name == "relevel";
}

// Patsy's Treatment("b"), where the level may be named `reference`.
void parse_treatment(Tokens& tokens, Variable& variable) {
  if (!tokens.accept_word("Treatment")) {
    tokens.fail("C() takes a column, and its base level as in C(f, Treatment(\"b\"))");
  }
  tokens.expect('(');
  tokens.accept_keyword("reference");
  const Token level = tokens.take_label();
  tokens.expect(')');
  variable.base = level.text;
  variable.name += ", Treatment(" + level.printed() + ")";
}

// In R a bare number is a level's position, which would not be the same in byte order.
void parse_reference(Tokens& tokens, Variable& variable) {
  const bool given = tokens.accept(',');
  tokens.accept_keyword("ref");
  if (!given || tokens.peek().kind != Token::Kind::kText) {
    tokens.fail("relevel() needs the base level in quotes, as in relevel(f, ref = \"b\")");
  }
  const Token level = tokens.take();
  variable.base = level.text;
  variable.name += ", ref = " + level.printed();
}

// NOLINTNEXTLINE(misc-no-recursion): Tokens::Nested bounds the depth
Variable parse_factor(const std::string& function, Tokens& tokens) {
  const Tokens::Nested nested(tokens);
  const bool plain = function.ends_with("factor");
  tokens.expect('(');
  const Token column = tokens.take();
  Variable variable{Variable::Kind::kFactor, formula_name(column.text), {column.text}};
  if (!plain && is_factor_call(column.text) && tokens.at('(')) {
    variable = parse_factor(column.text, tokens);
  }
  if (function == "relevel") {
    parse_reference(tokens, variable);
  } else if (function == "C" && tokens.accept(',')) {
    parse_treatment(tokens, variable);
  }
  if (column.kind != Token::Kind::kName || !tokens.accept(')')) {
    tokens.fail(function + "() takes the name of one column");
  }
  variable.name = (plain ? "factor" : function) + "(" + variable.name + ")";
  return variable;
}

}  // namespace

Variable column_variable(const std::string& column) {
  return {Variable::Kind::kColumn, column, {column}};
}

std::string formula_text(const Variable& variable) {
  return variable.kind == Variable::Kind::kColumn ? formula_name(variable.name) : variable.name;
}

Variable parse_variable(Tokens& tokens) {
  const std::string name = tokens.take().text;
  if (!tokens.at('(')) {
    return column_variable(name);
  }
  if (is_factor_call(name)) {
    return parse_factor(name, tokens);
  }
  Variable variable =
      is_expansion_call(name) ? parse_expansion(name, tokens) : parse_call(name, tokens);
  if (variable.columns.empty()) {
    tokens.fail(quote(variable.name) + " uses no column");
  }
  return variable;
}

}  // namespace wmlr
