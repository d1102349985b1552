// What a user should know about a fit before trusting it. Each warn_of takes a model that is
// otherwise complete, and anything per class in the order of its components.
#pragma once

#include <vector>

#include "estimate/search/solver.hpp"
#include "wmlr/message.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// base/wording.cpp has the sentence of each code.
void warn(Model& model, const char* code, MessageFacts facts = {});

// Whether a component has too few rows for its coefficients or is a copy of another, or the noise
// levels are outside --min-sigma-ratio.
bool is_degenerate(const Problem& problem, const Solution& solution);

void warn_of_components(const Problem& problem, const Solution& solution, Model& model);

// `term_sums` has each class's Σ w_j x, on the centred columns.
void warn_of_coefficients(const Problem& problem, const Matrix& term_sums, Model& model);

// The same components with each kind of standard error.
void warn_of_dependence(const std::vector<Component>& observed,
                        const std::vector<Component>& sandwich, Model& model);

void warn_of_search(Model& model);
void warn_of_choice(const Problem& problem, Model& model);
void warn_of_weights(const Problem& problem, Model& model);

}  // namespace wmlr
