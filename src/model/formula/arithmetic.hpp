// Arithmetic and comparisons on columns: from text to a program, and from that to values.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "model/formula/variable.hpp"

namespace wmlr {

// Reads as much as is one expression. It need not use any column.
Variable parse_arithmetic(Tokens& tokens);

// Reads the brackets of a function whose name has been taken.
Variable parse_call(const std::string& function, Tokens& tokens);

// Runs the program on out.size() rows; inputs[i] holds those rows of Variable::columns[i].
// A row is NaN if any step on it is not finite. An expansion is not applied.
void evaluate(const Variable& variable, std::span<const double* const> inputs,
              std::span<double> out);

// From a value of such as log(y), sqrt(y) or log10(y / 1000 + 1) back to its one column. It rises,
// and is empty for any other kind of variable.
std::function<double(double)> inverse_of(const Variable& variable);

// Whether a number has one formula for some rows and another for others, as pmin(x, 5) and a spline
// with named knots do.
bool is_piecewise(const Variable& variable);

// The same as evaluate(), but it gives a small whole number that tells the rows' pieces apart.
void number_pieces(const Variable& variable, std::span<const double* const> inputs,
                   std::span<double> out);

// Whether a variable's name is as.Date() of a column, so that its values are days since 1970.
bool is_date_call(std::string_view name);

// Every number of a piece is less than this.
std::size_t piece_count(const Variable& variable);

}  // namespace wmlr
