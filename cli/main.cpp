#include "cli/run.hpp"

#ifdef WMLR_MPI
#include "cli/mpi/cluster_fit.hpp"

int main(int argc, char** argv) {
  const wmlr::cli::Cluster cluster{wmlr::cli::fit_on_cluster, wmlr::cli::check_on_cluster};
  return wmlr::cli::run(argc, argv, &cluster);
}
#else
int main(int argc, char** argv) { return wmlr::cli::run(argc, argv); }
#endif
