// A variable of a formula: a column, its levels, or arithmetic on columns, which may be expanded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/formula/expansion.hpp"
#include "model/formula/formula_tokens.hpp"

namespace wmlr {

// One step of a program in postfix order. It pushes a column or a constant, unless it has a
// function of the top of the stack or of the top two.
struct Instruction {
  std::optional<std::size_t> column = {};  // Among Variable::columns.
  double constant = 0;
  double (*function)(double) = nullptr;
  double (*operation)(double, double) = nullptr;
  bool branches = false;  // The operation has one formula where left < right, and one elsewhere.
};

struct Variable {
  enum class Kind : std::uint8_t { kColumn, kFactor, kComputed };
  Kind kind = Kind::kColumn;
  std::string name = {};  // As R would print it, but a column alone has no backticks.
  std::vector<std::string> columns = {};

  std::optional<std::string> base = {};  // Of kFactor: the base level, if the formula names it.

  // The rest is for kComputed.
  std::vector<Instruction> program = {};
  // Per column. With a label, the program reads 1 where the column holds it, and 0 elsewhere.
  std::vector<std::optional<std::string>> labels = {};
  bool logical = false;                     // Its values are FALSE and TRUE, which count as levels.
  std::optional<Expansion> expansion = {};  // Of the program's result.

  bool learns() const { return expansion && expansion->learns(); }
};

Variable column_variable(const std::string& column);

// The variable as a formula must write it.
std::string formula_text(const Variable& variable);

// Reads a name or a call. The next token is a name.
Variable parse_variable(Tokens& tokens);

}  // namespace wmlr
