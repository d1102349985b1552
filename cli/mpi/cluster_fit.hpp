#pragma once

#include "cli/fit_arguments.hpp"

namespace wmlr::cli {

// `wmlr fit --mpi`, called on every rank. Only rank 0 prints or throws, whichever rank failed.
void fit_on_cluster(FitArguments& arguments);

}  // namespace wmlr::cli
