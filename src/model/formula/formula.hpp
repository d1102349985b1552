// R's algebra of terms.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/formula/formula_tokens.hpp"
#include "model/formula/variable.hpp"

namespace wmlr {

// The variables of several formulas, in order of first mention.
class Variables {
 public:
  std::size_t add(Variable variable);
  const std::vector<Variable>& all() const { return all_; }

 private:
  std::vector<Variable> all_;
  std::map<std::pair<Variable::Kind, std::string>, std::size_t> index_;
};

// A product of variables, as rising indices.
using Term = std::vector<std::size_t>;

struct TermSum {
  std::vector<Term> terms;        // By degree, then in order of mention.
  std::optional<bool> intercept;  // Unset if the text has neither a 0 nor a 1.
  bool has_dot = false;
  std::vector<Variable> offsets = {};  // What each offset() holds.
  std::vector<Term> nests = {};        // The left of each a/b.
};

struct Response {
  Variable variable;
  std::optional<Variable> trials = {};  // Of cbind(successes, failures).
  std::optional<Variable> event = {};   // Of Surv(time, event).
};

// Reads "y ~", "log(y) ~", "cbind(s, f) ~" or "Surv(time, event) ~".
Response parse_response(Tokens& tokens);

// The sum of one or more numeric variables.
Variable sum_of(const std::vector<Variable>& variables);

// Reads the rest of the text. Without `dot_columns`, it only checks the syntax around ".".
TermSum parse_terms(Tokens& tokens, const std::vector<std::string>& dot_columns,
                    Variables& variables);

}  // namespace wmlr
