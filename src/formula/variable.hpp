// A variable of a formula: a column, factor(column), or arithmetic on columns.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formula/formula_tokens.hpp"

namespace wmlr {

// One step of a program in postfix order. It pushes a column or a constant, unless it has a
// function of the top of the stack or an operator on the top two.
struct Instruction {
  std::optional<std::size_t> column = {};  // Among Variable::columns.
  double constant = 0;
  double (*function)(double) = nullptr;
  char symbol = 0;
};

struct Variable {
  enum class Kind : std::uint8_t { kColumn, kFactor, kComputed };
  Kind kind = Kind::kColumn;
  std::string name;  // As R would print it, but a column alone has no backticks.
  std::vector<std::string> columns;
  std::vector<Instruction> program;  // Only for kComputed.
};

Variable column_variable(const std::string& column);

// Reads a name or a call. The next token is a name.
Variable parse_variable(Tokens& tokens);

// Runs the program on out.size() rows; inputs[i] holds those rows of Variable::columns[i].
// A row is NaN if any step on it is not finite.
void evaluate(const Variable& variable, std::span<const double* const> inputs,
              std::span<double> out);

}  // namespace wmlr
