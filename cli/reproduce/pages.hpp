// The parts of the page of results, each with its tables and plots.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/reproduce/comparison.hpp"
#include "cli/reproduce/reproduce.hpp"

namespace wmlr::reproduce {

// The images are <name>-rounds, <name>-bytes and <name>-steps.
void add_comparisons(const std::string& name, const std::vector<Comparison>& comparisons,
                     std::size_t rounds, Document& document);

// Each experiment takes the plan's size as its bound.
void add_claims(const Plan& plan, Document& document);

// WMLR's game, gradient EM and EM on private and sampled sums, at equal budgets and equal bytes.
void add_agents(const Plan& plan, Document& document);

// Where the general objective works, and where it stalls.
void add_general_objective(const Plan& plan, Document& document);

}  // namespace wmlr::reproduce
