#include "model/formula/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string_view>
#include <utility>

#include "base/cells.hpp"
#include "base/dates.hpp"
#include "model/formula/expansion_call.hpp"

namespace wmlr {
namespace {

struct NamedFunction {
  std::string_view name;
  double (*apply)(double);
  double (*undo)(double) = nullptr;
};

constexpr std::array<NamedFunction, 12> kFunctions = {{
    {"I", [](double x) { return x; }, [](double x) { return x; }},
    {"as.numeric", [](double x) { return x; }},
    {"as.Date", [](double x) { return std::floor(x); }},
    {"log", [](double x) { return std::log(x); }, [](double x) { return std::exp(x); }},
    {"log1p", [](double x) { return std::log1p(x); }, [](double x) { return std::expm1(x); }},
    {"log2", [](double x) { return std::log2(x); }, [](double x) { return std::exp2(x); }},
    {"log10", [](double x) { return std::log10(x); }, [](double x) { return std::pow(10.0, x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }, [](double x) { return x > 0 ? x * x : 0; }},
    {"exp", [](double x) { return std::exp(x); }},
    {"abs", [](double x) { return std::abs(x); }},
    {"sin", [](double x) { return std::sin(x); }},
    {"cos", [](double x) { return std::cos(x); }},
}};

struct Operation {
  std::string_view name;
  double (*apply)(double, double);
  bool logical = false;
};

constexpr double one_if(bool holds) { return holds ? 1 : 0; }

constexpr std::array<Operation, 15> kOperations = {{
    {"+", [](double a, double b) { return a + b; }},
    {"-", [](double a, double b) { return a - b; }},
    {"*", [](double a, double b) { return a * b; }},
    {"/", [](double a, double b) { return a / b; }},
    {"^", [](double a, double b) { return b == 2 ? a * a : std::pow(a, b); }},
    {"pmin", [](double a, double b) { return std::min(a, b); }},
    {"pmax", [](double a, double b) { return std::max(a, b); }},
    {"<", [](double a, double b) { return one_if(a < b); }, true},
    {">", [](double a, double b) { return one_if(a > b); }, true},
    {"<=", [](double a, double b) { return one_if(a <= b); }, true},
    {">=", [](double a, double b) { return one_if(a >= b); }, true},
    {"==", [](double a, double b) { return one_if(a == b); }, true},
    {"!=", [](double a, double b) { return one_if(a != b); }, true},
    {"&", [](double a, double b) { return one_if(a != 0 && b != 0); }, true},
    {"|", [](double a, double b) { return one_if(a != 0 || b != 0); }, true},
}};

// R's name for one of NumPy's functions. Any other name stays.
std::string_view without_numpy(std::string_view name) {
  if (name.starts_with("np.") || name.starts_with("numpy.")) {
    name.remove_prefix(name.find('.') + 1);
    return name == "minimum" ? "pmin" : name == "maximum" ? "pmax" : name;
  }
  return name;
}

// Recursive descent with R's precedence. It writes the program and the printed name as it goes.
// NOLINTBEGIN(misc-no-recursion): Tokens::Nested bounds the depth
class ArithmeticParser {
 public:
  explicit ArithmeticParser(Tokens& tokens) : tokens_(tokens) {}

  void call(const std::string& written) {
    const std::string_view name = without_numpy(written);
    const auto* found = std::ranges::find(kFunctions, name, &NamedFunction::name);
    const bool extreme = name == "pmin" || name == "pmax";
    if (found == kFunctions.end() && !extreme) {
      refuse_call(written);
    }
    variable.name += written;
    brackets(extreme ? name : "");
    if (!extreme) {
      variable.program.push_back({.function = found->apply});
    }
    variable.logical = variable.logical && name == "I";
  }

  void either() { chain({"|"}, &ArithmeticParser::both); }

  Variable variable{Variable::Kind::kComputed};

 private:
  [[noreturn]] void refuse_call(const std::string& name) const {
    if (is_expansion_call(name)) {
      tokens_.fail(name + "() must be a term of its own, not inside another function");
    }
    tokens_.fail(quote(name) +
                 " is not a function here; use I, log, log1p, log2, log10, sqrt, exp, abs, sin, "
                 "cos, pmin, pmax, as.numeric or as.Date, or on its own factor, relevel, C, poly, "
                 "ns, bs, scale or offset. A name with brackets needs backticks");
  }

  // Reads (a), or with an operation such as pmin, the list (a, b, ...) whose members it joins.
  void brackets(std::string_view operation = "") {
    const Tokens::Nested nested(tokens_);
    tokens_.expect('(');
    variable.name += '(';
    either();
    while (!operation.empty() && tokens_.accept(',')) {
      variable.name += ", ";
      either();
      apply(operation);
    }
    if (tokens_.at(',')) {
      tokens_.fail(
          "only pmin() and pmax() take several arguments here; for the base of a logarithm, use "
          "log2() or log10()");
    }
    tokens_.expect(')');
    variable.name += ')';
  }

  void apply(std::string_view name) {
    const Operation& operation = *std::ranges::find(kOperations, name, &Operation::name);
    variable.program.push_back(
        {.operation = operation.apply, .branches = operation.logical || name.starts_with('p')});
    variable.logical = operation.logical;
  }

  using Operand = void (ArithmeticParser::*)();

  // Operands that these operators join from left to right. R prints a/b without spaces.
  void chain(std::initializer_list<std::string_view> operators, Operand operand) {
    (this->*operand)();
    while (tokens_.at_any(operators)) {
      right_operand(tokens_.at('/') ? "" : " ", operand);
    }
  }

  void right_operand(std::string_view padding, Operand operand) {
    const std::string symbol = tokens_.take().text;
    variable.name.append(padding).append(symbol).append(padding);
    (this->*operand)();
    apply(symbol);
  }

  void both() { chain({"&"}, &ArithmeticParser::negation); }

  void negation() {
    if (tokens_.accept('!')) {
      const Tokens::Nested nested(tokens_);
      variable.name += '!';
      negation();
      compare_with_zero("==");
    } else if (at_label_test()) {
      label_test();
    } else {
      sum();
      if (tokens_.at_comparison()) {
        right_operand(" ", &ArithmeticParser::sum);
      } else if (tokens_.at('=')) {
        tokens_.fail("a test of equality is written ==");
      }
    }
  }

  void compare_with_zero(std::string_view symbol) {
    variable.program.push_back({});
    apply(symbol);
  }

  // f == "a", f != TRUE or f %in% c("a", "b")
  bool at_label_test() const {
    Tokens ahead = tokens_;
    if (ahead.take().kind != Token::Kind::kName || !(ahead.at("==") || ahead.at("!="))) {
      return tokens_.peek().kind == Token::Kind::kName && ahead.at("%in%");
    }
    ahead.take();
    const Token& right = ahead.peek();
    return right.kind == Token::Kind::kText
               ? !parse_date(right.text)
               : right.kind == Token::Kind::kName && truth_value(right.text);
  }

  void label_test() {
    const std::string name = tokens_.take().text;
    const std::string symbol = tokens_.take().text;
    const bool list = symbol == "%in%" && tokens_.accept_word("c") && tokens_.accept('(');
    variable.name += formula_name(name) + " " + symbol + (list ? " c(" : " ");
    for (bool first = true; first || (list && tokens_.accept(',')); first = false) {
      const Token label = tokens_.take_label();
      variable.name += (first ? "" : ", ") + label.printed();
      column(name, label.text);
      if (!first) {
        apply("+");
      }
    }
    if (list) {
      tokens_.expect(')');
      variable.name += ')';
    }
    compare_with_zero(symbol == "!=" ? "==" : ">");
  }

  void sum() { chain({"+", "-"}, &ArithmeticParser::product); }
  void product() { chain({"*", "/"}, &ArithmeticParser::signed_power); }

  void signed_power() {
    if (tokens_.at('-') || tokens_.at('+')) {
      const Tokens::Nested nested(tokens_);
      variable.program.push_back({});  // -x is 0 - x.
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
    variable.logical = false;
    const Token::Kind kind = tokens_.peek().kind;
    if (tokens_.at('(')) {
      brackets();
    } else if (kind == Token::Kind::kNumber || kind == Token::Kind::kText) {
      constant();
    } else if (kind != Token::Kind::kName) {
      tokens_.fail("expected a column, a number or a function");
    } else if (const std::string name = tokens_.take().text; tokens_.at('(')) {
      call(name);
    } else {
      variable.name += formula_name(name);
      column(name, std::nullopt);
    }
  }

  void constant() {
    const Token& next = tokens_.peek();
    const std::optional<double> value =
        next.kind == Token::Kind::kNumber ? next.number : parse_date(next.text);
    if (!value) {
      tokens_.fail("text must be a date such as \"2024-01-31\", or a level as in I(f == \"a\")");
    }
    variable.name += tokens_.take().printed();
    variable.program.push_back({.constant = *value});
  }

  void column(const std::string& name, const std::optional<std::string>& label) {
    const auto [input, is_new] = inputs_.try_emplace({name, label}, inputs_.size());
    if (is_new) {
      variable.columns.push_back(name);
      variable.labels.push_back(label);
    }
    variable.program.push_back({.column = input->second});
  }

  Tokens& tokens_;
  std::map<std::pair<std::string, std::optional<std::string>>, std::size_t> inputs_;
};
// NOLINTEND(misc-no-recursion)

// Calls on_branch(left, right) at each step that branches.
double run_program(const Variable& variable, std::span<const double* const> inputs, std::size_t row,
                   std::vector<double>& stack, const auto& on_branch) {
  std::size_t size = 0;
  bool finite = true;
  for (const Instruction& step : variable.program) {
    if (step.function != nullptr) {
      stack[size - 1] = step.function(stack[size - 1]);
    } else if (step.operation != nullptr) {
      --size;
      if (step.branches) {
        on_branch(stack[size - 1], stack[size]);
      }
      stack[size - 1] = step.operation(stack[size - 1], stack[size]);
    } else {
      stack[size++] = step.column ? inputs[*step.column][row] : step.constant;
    }
    finite = finite && std::isfinite(stack[size - 1]);
  }
  return finite ? stack[0] : kMissingCell;
}

}  // namespace

Variable parse_arithmetic(Tokens& tokens) {
  ArithmeticParser parser(tokens);
  parser.either();
  return std::move(parser.variable);
}

Variable parse_call(const std::string& function, Tokens& tokens) {
  ArithmeticParser parser(tokens);
  parser.call(function);
  return std::move(parser.variable);
}

void evaluate(const Variable& variable, std::span<const double* const> inputs,
              std::span<double> out) {
  std::vector<double> stack(variable.program.size());
  for (std::size_t row = 0; row < out.size(); ++row) {
    out[row] = run_program(variable, inputs, row, stack, [](double, double) {});
  }
}

bool is_date_call(std::string_view name) {
  return name.starts_with("as.Date(") && name.ends_with(')') && std::ranges::count(name, '(') == 1;
}

// The program must push the column, and then only apply functions and constants to it.
std::function<double(double)> inverse_of(const Variable& variable) {
  constexpr std::array<std::string_view, 4> kUndoneBy = {"-", "+", "/", "*"};  // Of kOperations.
  const std::vector<Instruction>& program = variable.program;
  if (program.empty() || !program[0].column || variable.expansion) {
    return {};
  }
  std::function<double(double)> inverse = [](double y) { return y; };
  for (auto step = program.begin() + 1; step != program.end(); ++step) {
    if (step->function != nullptr) {
      const auto* named = std::ranges::find(kFunctions, step->function, &NamedFunction::apply);
      if (named == kFunctions.end() || named->undo == nullptr) {
        return {};
      }
      inverse = [inverse, named](double value) { return inverse(named->undo(value)); };
      continue;
    }
    const Instruction& operand = *step++;
    if (step == program.end() || operand.column || !(operand.constant > 0)) {
      return {};
    }
    const auto place = static_cast<std::size_t>(
        std::ranges::find(kOperations, step->operation, &Operation::apply) - kOperations.begin());
    if (place >= kUndoneBy.size()) {
      return {};
    }
    const auto undo = std::ranges::find(kOperations, kUndoneBy.at(place), &Operation::name)->apply;
    inverse = [inverse, undo, by = operand.constant](double value) {
      return inverse(undo(value, by));
    };
  }
  return inverse;
}

bool is_piecewise(const Variable& variable) {
  return (variable.expansion && !variable.expansion->knots.empty()) ||
         (!variable.logical && std::ranges::any_of(variable.program, &Instruction::branches));
}

constexpr std::size_t kMostPieces = 1021;  // A prime, so that every branch still counts.

std::size_t piece_count(const Variable& variable) {
  std::size_t count = variable.expansion ? variable.expansion->knots.size() + 1 : 1;
  for (const Instruction& instruction : variable.program) {
    count = std::min(count * (instruction.branches ? 2 : 1), kMostPieces);
  }
  return count;
}

void number_pieces(const Variable& variable, std::span<const double* const> inputs,
                   std::span<double> out) {
  std::vector<double> stack(variable.program.size());
  for (std::size_t row = 0; row < out.size(); ++row) {
    std::size_t piece = 0;
    const double x = run_program(variable, inputs, row, stack, [&piece](double left, double right) {
      piece = (2 * piece + (left < right ? 1 : 0)) % kMostPieces;
    });
    if (variable.expansion) {
      const std::vector<double>& knots = variable.expansion->knots;
      piece = piece * (knots.size() + 1) + (std::ranges::lower_bound(knots, x) - knots.begin());
    }
    out[row] = std::isnan(x) ? x : static_cast<double>(piece % kMostPieces);
  }
}

}  // namespace wmlr
