#pragma once

#include "cli/check_arguments.hpp"
#include "cli/fit_arguments.hpp"

namespace wmlr::cli {

// Each is called on every rank. Only rank 0 prints or throws, whichever rank failed.
void fit_on_cluster(FitArguments& arguments);
void check_on_cluster(const CheckArguments& arguments);

}  // namespace wmlr::cli
