// World on a stand-in for MPI, since Open MPI grants every thread level that it is asked for.
#include "cli/mpi/world.hpp"

#include <gtest/gtest.h>
#include <mpi.h>

namespace {

int granted_level = MPI_THREAD_SINGLE;

int give(int* target, int value) {
  *target = value;
  return MPI_SUCCESS;
}

}  // namespace

// MPI's profiling interface lets a program define any of its functions. These make one lone rank.
int MPI_Init_thread(int* /*argc*/, char*** /*argv*/, int /*required*/, int* provided) {
  return give(provided, granted_level);
}
int MPI_Comm_rank(MPI_Comm /*comm*/, int* rank) { return give(rank, 0); }
int MPI_Comm_size(MPI_Comm /*comm*/, int* size) { return give(size, 1); }
int MPI_Comm_split_type(MPI_Comm, int, int, MPI_Info, MPI_Comm*) { return MPI_SUCCESS; }
int MPI_Comm_free(MPI_Comm*) { return MPI_SUCCESS; }
int MPI_Bcast(void*, int, MPI_Datatype, int, MPI_Comm) { return MPI_SUCCESS; }
int MPI_Finalize() { return MPI_SUCCESS; }

namespace wmlr::cli {
namespace {

TEST(ThreadLevel, ARankUsesOneThreadIfMpiAllowsNoMore) {
  granted_level = MPI_THREAD_SINGLE;
  EXPECT_EQ(World().threads(0), 1U);
  EXPECT_EQ(World().threads(4), 1U);
}

TEST(ThreadLevel, AnyHigherLevelAllowsThoseRequested) {
  for (const int level : {MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE}) {
    granted_level = level;
    EXPECT_EQ(World().threads(4), 4U);
  }
}

}  // namespace
}  // namespace wmlr::cli
