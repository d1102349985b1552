#include "formula/variable.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "design/cells.hpp"

namespace wmlr {
namespace {

struct NamedFunction {
  std::string_view name;
  double (*apply)(double);
};

constexpr std::array<NamedFunction, 10> kFunctions = {{
    {"I", [](double x) { return x; }},
    {"log", [](double x) { return std::log(x); }},
    {"log1p", [](double x) { return std::log1p(x); }},
    {"log2", [](double x) { return std::log2(x); }},
    {"log10", [](double x) { return std::log10(x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }},
    {"exp", [](double x) { return std::exp(x); }},
    {"abs", [](double x) { return std::abs(x); }},
    {"sin", [](double x) { return std::sin(x); }},
    {"cos", [](double x) { return std::cos(x); }},
}};

// Recursive descent with R's precedence. It writes the program and the printed name as it goes.
// NOLINTBEGIN(misc-no-recursion): Tokens::Nested bounds the depth
class ArithmeticParser {
 public:
  ArithmeticParser(Tokens& tokens, Variable& variable) : tokens_(tokens), variable_(variable) {}

  void call(const std::string& name) {
    const auto* found = std::ranges::find(kFunctions, name, &NamedFunction::name);
    if (found == kFunctions.end()) {
      tokens_.fail(quote(name) +
                   " is not a function here; use I, log, log1p, log2, log10, sqrt, exp, abs, sin "
                   "or cos, or factor() on its own. A name with brackets needs backticks");
    }
    variable_.name += name;
    brackets();
    variable_.program.push_back({.function = found->apply});
  }

 private:
  void brackets() {
    const Tokens::Nested nested(tokens_);
    tokens_.expect('(');
    variable_.name += '(';
    sum();
    tokens_.expect(')');
    variable_.name += ')';
  }

  void right_operand(std::string_view padding, void (ArithmeticParser::*operand)()) {
    const char symbol = tokens_.take().text[0];
    variable_.name.append(padding).append(1, symbol).append(padding);
    (this->*operand)();
    variable_.program.push_back({.symbol = symbol});
  }

  void sum() {
    product();
    while (tokens_.at('+') || tokens_.at('-')) {
      right_operand(" ", &ArithmeticParser::product);
    }
  }

  void product() {
    signed_power();
    while (tokens_.at('*') || tokens_.at('/')) {
      right_operand(tokens_.at('*') ? " " : "", &ArithmeticParser::signed_power);
    }
  }

  void signed_power() {
    if (tokens_.at('-') || tokens_.at('+')) {
      const Tokens::Nested nested(tokens_);
      variable_.program.push_back({});  // -x is 0 - x.
      right_operand("", &ArithmeticParser::signed_power);
      return;
    }
    atom();
    if (tokens_.at('^')) {
      const Tokens::Nested nested(tokens_);
      right_operand("", &ArithmeticParser::signed_power);
    }
  }

  void atom() {
    if (tokens_.at('(')) {
      brackets();
    } else if (tokens_.peek().kind == Token::Kind::kNumber) {
      const double number = tokens_.take().number;
      variable_.name += number_label(number);
      variable_.program.push_back({.constant = number});
    } else if (tokens_.peek().kind != Token::Kind::kName) {
      tokens_.fail("expected a column, a number or a function");
    } else if (const std::string name = tokens_.take().text; tokens_.at('(')) {
      call(name);
    } else {
      column(name);
    }
  }

  void column(const std::string& name) {
    std::vector<std::string>& columns = variable_.columns;
    const std::size_t index = std::ranges::find(columns, name) - columns.begin();
    if (index == columns.size()) {
      columns.push_back(name);
    }
    variable_.name += formula_name(name);
    variable_.program.push_back({.column = index});
  }

  Tokens& tokens_;
  Variable& variable_;
};
// NOLINTEND(misc-no-recursion)

double apply_operator(char symbol, double left, double right) {
  switch (symbol) {
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    case '/':
      return left / right;
    default:
      return right == 2 ? left * left : std::pow(left, right);
  }
}

}  // namespace

Variable column_variable(const std::string& column) {
  return {Variable::Kind::kColumn, column, {column}, {}};
}

Variable parse_variable(Tokens& tokens) {
  const std::string name = tokens.take().text;
  if (!tokens.at('(')) {
    return column_variable(name);
  }
  if (name == "factor" || name == "as.factor") {
    tokens.expect('(');
    const Token column = tokens.take();
    if (column.kind != Token::Kind::kName || !tokens.accept(')')) {
      tokens.fail("factor() takes the name of one column");
    }
    return {
        Variable::Kind::kFactor, "factor(" + formula_name(column.text) + ")", {column.text}, {}};
  }
  Variable variable{Variable::Kind::kComputed, {}, {}, {}};
  ArithmeticParser(tokens, variable).call(name);
  if (variable.columns.empty()) {
    tokens.fail(quote(variable.name) + " uses no column");
  }
  return variable;
}

void evaluate(const Variable& variable, std::span<const double* const> inputs,
              std::span<double> out) {
  std::vector<double> stack(variable.program.size());
  for (std::size_t row = 0; row < out.size(); ++row) {
    std::size_t size = 0;
    bool finite = true;
    for (const Instruction& step : variable.program) {
      if (step.function != nullptr) {
        stack[size - 1] = step.function(stack[size - 1]);
      } else if (step.symbol != 0) {
        --size;
        stack[size - 1] = apply_operator(step.symbol, stack[size - 1], stack[size]);
      } else {
        stack[size++] = step.column ? inputs[*step.column][row] : step.constant;
      }
      finite = finite && std::isfinite(stack[size - 1]);
    }
    out[row] = finite ? stack[0] : kMissingCell;
  }
}

}  // namespace wmlr
