// A model of several responses, as the solvers see it.
//
// Its Problem has parts, each an ordinary Problem: one for the classes, whose line and σ are held
// at 0, and one for each response, whose only class term is the intercept. A class's column of θ is
// that line and σ, then each response's own rows, and then the log odds. Whatever a solver does to
// one response, it does to each part by by_parts().
#pragma once

#include <functional>
#include <vector>

#include "estimate/optimize/problem.hpp"
#include "estimate/optimize/update_rule.hpp"

namespace wmlr {

// The part of the classes comes first.
Problem joint_problem(std::vector<Problem> parts);

inline std::size_t index_of(const Problem& whole, const Problem& part) {
  return to_size(&part - whole.parts.data());
}

// The whole θ, from one for each part. The part of the classes has the last word on the log odds.
Parameters by_parts(const Problem& problem, const std::function<Parameters(const Problem&)>& make);

// The whole query, from one for each part.
Query query_by_parts(const Problem& problem, const std::function<Query(const Problem&)>& make);

// Given the posterior, each part takes the rule's step for itself.
Parameters joint_step(const UpdateRule& rule, const Problem& problem, const Parameters& theta,
                      const Evaluation& at);

Parameters joint_parameters(const Problem& problem, const Model& model);

}  // namespace wmlr
