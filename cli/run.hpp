#pragma once

namespace wmlr::cli {

struct FitArguments;

// What `fit --mpi` runs. main() passes it in, so that nothing else links MPI.
using ClusterFit = void (*)(FitArguments&);

// The whole `wmlr` command, given main()'s arguments. Returns its exit status. While it runs, a
// signal to stop removes unfinished output files and ends the process.
int run(int argc, const char* const* argv, ClusterFit fit_on_cluster = nullptr);

}  // namespace wmlr::cli
