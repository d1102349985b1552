#include "cli/mpi/world.hpp"

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <new>
#include <optional>
#include <thread>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

// The tag of a message says what its bytes are.
enum Tag : std::uint8_t { kResult, kInputErrorText, kOtherErrorText };

struct Parcel {
  int tag = kResult;
  std::string bytes;
};

int byte_count(const std::string& bytes) {
  if (bytes.size() > static_cast<std::size_t>(std::numeric_limits<int>::max())) {
    throw InputError("a message between ranks is over 2 GB; with many groups, try --local-groups");
  }
  return static_cast<int>(bytes.size());
}

Parcel attempt(const std::function<std::string()>& work, std::size_t rank) {
  try {
    Parcel parcel{kResult, work()};
    byte_count(parcel.bytes);
    return parcel;
  } catch (const InputError& error) {
    return {kInputErrorText, error.what()};
  } catch (const OutOfMemory& error) {
    return {kOtherErrorText, fmt::format("rank {}: {}", rank, error.what())};
  } catch (const std::bad_alloc&) {
    return {kOtherErrorText, fmt::format("rank {}: out of memory", rank)};
  } catch (const std::exception& error) {
    return {kOtherErrorText, fmt::format("rank {}: {}", rank, error.what())};
  }
}

Parcel receive(std::size_t owner) {
  MPI_Status status{};
  MPI_Probe(static_cast<int>(owner), MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  Parcel parcel{status.MPI_TAG, std::string(static_cast<std::size_t>(count), '\0')};
  MPI_Recv(parcel.bytes.data(), count, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  return parcel;
}

std::size_t ask(int (*query)(MPI_Comm, int*), MPI_Comm ranks) {
  int value = 0;
  query(ranks, &value);
  return static_cast<std::size_t>(value);
}

}  // namespace

World::World() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  // NOLINTBEGIN(*-prefer-member-initializer): MPI must start first
  allows_threads_ = provided >= MPI_THREAD_FUNNELED;
  rank_ = ask(MPI_Comm_rank, MPI_COMM_WORLD);
  size_ = ask(MPI_Comm_size, MPI_COMM_WORLD);
  // NOLINTEND(*-prefer-member-initializer)
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  threads_ = std::clamp<std::size_t>(
      std::thread::hardware_concurrency() / ask(MPI_Comm_size, machine), 1, thread_count(0));
  MPI_Comm_free(&machine);
}

World::~World() {
  if (leads()) {
    std::array<int, 2> header{static_cast<int>(Order::kStop), 0};
    MPI_Bcast(header.data(), 2, MPI_INT, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}

std::size_t World::threads(std::size_t requested) const {
  if (!allows_threads_) {
    return 1;
  }
  return requested > 0 ? requested : threads_;
}

void World::share(Broadcast& broadcast) const {
  std::array<int, 2> header{static_cast<int>(broadcast.order),
                            leads() ? byte_count(broadcast.bytes) : 0};
  MPI_Bcast(header.data(), 2, MPI_INT, 0, MPI_COMM_WORLD);
  broadcast.order = static_cast<Order>(header[0]);
  broadcast.bytes.resize(static_cast<std::size_t>(header[1]));
  if (!broadcast.bytes.empty()) {
    MPI_Bcast(broadcast.bytes.data(), header[1], MPI_BYTE, 0, MPI_COMM_WORLD);
  }
}

void World::gather(std::size_t items, const std::function<std::string(std::size_t)>& make,
                   const std::function<void(const std::string&)>& take) const {
  // A rank that has failed does no more work, but every item still gets its message.
  std::optional<Parcel> failure;
  const auto own = [&](std::size_t item) {
    return failure ? *failure : attempt([&] { return make(item); }, rank_);
  };
  for (std::size_t item = rank_; item < items; item += leads() ? 1 : size_) {
    Parcel parcel = item % size_ == rank_ ? own(item) : receive(item % size_);
    if (!leads()) {
      MPI_Send(parcel.bytes.data(), byte_count(parcel.bytes), MPI_BYTE, 0, parcel.tag,
               MPI_COMM_WORLD);
    } else if (!failure && parcel.tag == kResult) {
      parcel = attempt(
          [&] {
            take(parcel.bytes);
            return std::string();
          },
          rank_);
    }
    if (!failure && parcel.tag != kResult) {
      failure = std::move(parcel);
    }
  }
  if (leads() && failure && failure->tag == kInputErrorText) {
    throw InputError(failure->bytes);
  }
  if (leads() && failure) {
    throw Error(failure->bytes);
  }
}

}  // namespace wmlr::cli
