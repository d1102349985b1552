// Method::kWmlrPaper within a fit.
#pragma once

#include <memory>

#include "estimate/search/solver.hpp"
#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::published {

// The method fits k equally likely lines with a known σ, which is 1 unless given. At k = 2 with no
// anchor they are the pair ±β. Other methods' options come back as they are. Throws InputError on a
// model that the method cannot fit.
FitOptions with_paper_constraints(const Specification& specification, FitOptions options);

// One round finds the pair's anchor, unless it is given, and each other one is a step of every
// start. It throws FitError if all of them diverge. The problem must outlive it, and has its
// weights fixed as equal.
std::unique_ptr<Solver> make_paper_solver(Problem& problem);

}  // namespace wmlr::published
