// A Specification, parsed: which columns to read, and what each of them is for.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/formula/formula.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

struct PlannedColumn {
  std::string name;
  bool numeric = false;   // Arithmetic, the response or the row weights need it to be.
  bool as_is = false;     // It is a variable as it stands, so its cells decide its type.
  bool factor = false;    // It is inside factor(), or compared with a level.
  bool predicts = false;  // A predictor or a class covariate uses it.
  bool responds = false;  // The response uses it.
  bool from_dot = false;  // "." stands for it.

  bool may_lack = false;  // It describes one of several responses, so a row can do without it.

  bool only_groups() const { return !predicts && !responds && !numeric; }

  // What a reader of typed columns must make of it.
  const char* use() const { return numeric ? "numbers" : as_is ? "either" : "labels"; }
};

// The formula for one of a family's own parameters.
struct PlannedFormula {
  std::string name;
  std::size_t own = 0;
  TermSum sum;
};

struct Plan;

// One of several responses: see responses.hpp.
struct PlannedResponse {
  std::shared_ptr<const Plan> plan;
  bool per_group = false;
  std::vector<std::size_t> variables =
      {};                                  // The place of each of its own among those of the whole.
  std::vector<std::size_t> outcomes = {};  // Those without which a row lacks the response.
};

struct Plan {
  Specification specification;
  std::vector<std::string> dot_columns;
  bool has_dot = false;

  std::vector<Variable> variables;  // The response is the first.
  TermSum predictors;
  TermSum class_terms;
  std::vector<PlannedFormula> formulas;  // In the order of the family's own parameters.
  TermSum shared;
  TermSum bends;  // They are also the last of the predictors, and are shared.
  std::optional<TermSum> random;
  std::vector<std::pair<TermSum, std::vector<std::size_t>>> nested;  // With their components.
  std::optional<std::size_t> offset;  // These four are among the variables.
  std::optional<std::size_t> trials;  // Or the event of a survival time, which takes their column.
  std::optional<std::size_t> known_classes;
  std::optional<std::size_t> time;
  bool response_may_be_text = false;  // It is ordinal, or has two levels with the success second.
  bool response_has_levels = false;   // It is ordinal, so its values are levels even if numbers.
  std::vector<std::size_t> used;      // The variables in some term, and the response.
  std::vector<std::size_t> learners;  // Those of them that learn from the rows.

  std::vector<PlannedColumn> columns;
  std::vector<std::vector<std::size_t>> inputs;  // Per used variable, its place among the columns.
  std::optional<std::size_t> group;
  std::optional<std::size_t> weights;
  std::optional<std::size_t> group_weights;
  std::vector<std::string> mentioned;      // Every column named, even if only to remove it.
  std::vector<PlannedResponse> responses;  // Empty unless there are several.

  // The variables that its terms are made of, with repeats.
  std::vector<std::size_t> variables_in_terms() const;

  // The plan whose response this variable is, or null.
  const Plan* of_response(std::size_t variable) const;
};

// Recent plans are remembered, because thousands of sites may ask for the same one.
std::shared_ptr<const Plan> make_plan(const Specification& specification,
                                      const std::vector<std::string>& dot_columns);

// Throws InputError if the parameter already has a formula.
void add_parameter_formula(const std::string& name, const std::string& text,
                           Specification& specification);

// What "." stands for in a table with these columns; nothing if no formula has a ".".
std::vector<std::string> dot_columns_of(const Plan& plan, const std::vector<std::string>& header);

// The end of a message about a column with too many levels.
std::string identifier_advice(const PlannedColumn& column, std::size_t levels);

// Each is empty if the model has none. The formula may give them, as well as an option.
std::string offset_name(const Specification& specification);
std::string trials_name(const Specification& specification);

// Why sites of other organisations cannot fit this plan: a spline would learn a knot, which is the
// value of one row or lies between those of two. Empty if they can.
std::string objection_to_learning(const Plan& plan);

bool has_groups(const Specification& specification);

}  // namespace wmlr
