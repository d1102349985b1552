// What each of a model's terms was made from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "wmlr/model.hpp"

namespace wmlr {

struct TermOrigin {
  std::string formula_term;            // "region:log(x)" for the term region[b]:log(x).
  std::vector<std::string> variables;  // "region" and "log(x)".
  std::vector<std::string> columns;    // "region" and "x".
  std::string written = {};            // formula_term, with the backticks that a formula needs.
};

struct TermOrigins {
  explicit TermOrigins(const Model& model);

  std::vector<TermOrigin> terms;        // One for each of Model::terms,
  std::vector<TermOrigin> class_terms;  // and of Model::class_terms.

  // By name: the columns of each parameter's formula, if that parameter moves the mean.
  std::map<std::string, std::vector<TermOrigin>> parameter_terms;
};

}  // namespace wmlr
