// Method::kWmlrPaper within a fit.
#pragma once

#include <memory>

#include "search/solver.hpp"
#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::published {

// The method fits the pair ±β with a known σ, which is 1 unless given. Other methods' options come
// back as they are. Throws InputError on a model that the method cannot fit.
FitOptions with_paper_constraints(const Specification& specification, FitOptions options);

// One round finds the anchor, and each later one is a step of every start. It throws FitError if
// all of them diverge. The problem must outlive it.
std::unique_ptr<Solver> make_paper_solver(const Problem& problem);

}  // namespace wmlr::published
