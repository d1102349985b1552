// Each subcommand has a file, in which one function declares its flags and what it runs.
#pragma once

#include "cli/flags.hpp"
#include "cli/run.hpp"

namespace wmlr::cli {

void declare_check(Flags& program);
void declare_convert(Flags& program);
void declare_fit(Flags& program, ClusterFit fit_on_cluster);
void declare_predict(Flags& program);
void declare_simulate(Flags& program);
void declare_reproduce(Flags& program);

}  // namespace wmlr::cli
