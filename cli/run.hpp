#pragma once

namespace wmlr::cli {

struct CheckArguments;
struct FitArguments;

// What --mpi runs. main() passes it in, so that nothing else links MPI.
struct Cluster {
  void (*fit)(FitArguments&);
  void (*check)(const CheckArguments&);
};

// The whole `wmlr` command, given main()'s arguments. Returns its exit status. While it runs, a
// signal to stop removes unfinished output files and ends the process.
int run(int argc, const char* const* argv, const Cluster* cluster = nullptr);

}  // namespace wmlr::cli
