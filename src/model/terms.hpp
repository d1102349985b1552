// How sites agree on terms by name: the only exchange that is not a sum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "wmlr/data.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// A variable of the formulas, as one site sees it in its complete rows.
struct VariableDescription {
  std::string name;
  bool categorical = false;
  std::vector<std::string> levels;
  std::vector<std::size_t> level_rows;

  // Its file's labels in the order of their codes, if any. A whole list ends in an empty label.
  std::vector<std::string> order = {};
};

inline constexpr const char* kUnnamedTable = "the data";

// What a site says about its table before any sum.
struct Description {
  std::string site;
  std::vector<std::string> dot_columns;
  std::vector<VariableDescription> variables;
  std::vector<std::string> group_labels;  // Only under GroupScope::kGlobal.
  std::size_t rows = 0;                   // Complete rows with a positive weight.
  std::size_t rows_dropped = 0;
  std::vector<MissingCells> missing;
  std::vector<Message> warnings;
  std::vector<std::string> date_columns = {};
};

// Throws InputError, naming the site and column, where the sites cannot agree.
Schema agree(const Specification& specification, const std::vector<Description>& sites);

// Only these components have the term, and they share its coefficient.
struct NestedTerm {
  std::string name;
  std::vector<std::size_t> components;  // From 0.
};

// The columns of the formula for one of a family's own parameters, which always has an intercept.
struct ParameterTerms {
  std::string name;
  std::size_t own = 0;    // The parameter's place among the family's own.
  std::size_t first = 0;  // The place of its first column among those of all such formulas.
  std::vector<std::string> columns = {};
};

// The names of a Design's columns. Neither list holds the intercept.
struct Terms {
  std::string response;
  bool intercept = true;
  std::vector<std::string> predictors;
  std::vector<std::string> class_covariates;  // The class formula always has an intercept.
  std::vector<std::string> shared;            // Among the predictors and kInterceptTerm.
  std::vector<std::string> cells = {};        // Interactions with a level, which may have no rows.
  std::vector<NestedTerm> nested = {};

  std::vector<ParameterTerms> formulas = {};  // Those that have any column.

  bool random_intercept = false;
  std::vector<std::string> effects = {};  // The other terms with random effects.
  std::string time = {};                  // Of serial noise, if there is any.

  // Those that the model has of: the known classes, the offset, and the
  // outcomes that model/families/family.hpp lists. If there are any, the last is y.
  std::vector<std::string> extras = {};
  std::optional<std::size_t> offset = {};  // Among the extras.
  std::size_t known_classes = 0;           // How many there are.

  std::size_t random_terms() const { return effects.size() + (random_intercept ? 1 : 0); }

  // The columns of all those formulas.
  std::vector<std::string> parameter_terms() const {
    std::vector<std::string> all;
    for (const ParameterTerms& formula : formulas) {
      all.insert(all.end(), formula.columns.begin(), formula.columns.end());
    }
    return all;
  }

  // Lets every term be constant, or a combination of the others, as one of `cells` may be.
  void allow_redundancy() {
    cells = predictors;
    cells.insert(cells.end(), class_covariates.begin(), class_covariates.end());
    for (const std::string& term : parameter_terms()) {
      cells.push_back(term);
    }
  }
};

inline constexpr const char* kInterceptTerm = "(Intercept)";

Terms expand_terms(const Specification& specification, const Schema& schema);

}  // namespace wmlr
