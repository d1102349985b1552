#include "base/parallel.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_group.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace wmlr {
namespace {

// A forked child inherits oneTBB's record of its pool, but none of the threads. It would do all the
// work on one thread, or wait for ever on a lock that another thread held at the fork.
bool pool_was_left_in_parent() {
  static const pid_t owner = getpid();
  return getpid() != owner;
}

void run_on_new_threads(std::size_t workers, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> others;  // Each waits for its thread as it is destroyed.
  for (std::size_t worker = 1; worker < workers; ++worker) {
    others.push_back(std::async(std::launch::async, std::cref(work), worker));
  }
  work(0);
  for (std::future<void>& other : others) {
    other.get();
  }
}

}  // namespace

std::size_t thread_count(std::size_t requested) {
  static const auto cores = static_cast<std::size_t>(tbb::info::default_concurrency());
  return requested == 0 ? cores : std::min(requested, 4 * cores);
}

void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t, std::size_t)>& task) {
  const std::size_t workers = std::min(count, thread_count(threads));
  std::atomic<std::size_t> next = 0;
  const auto work = [&](std::size_t worker) {
    for (std::size_t index = next++; index < count; index = next++) {
      task(index, worker);
    }
  };
  if (workers <= 1) {
    work(0);
    return;
  }
  if (pool_was_left_in_parent()) {
    run_on_new_threads(workers, work);
    return;
  }
  tbb::task_group group;
  for (std::size_t worker = 1; worker < workers; ++worker) {
    group.run([&work, worker] { work(worker); });
  }
  group.run_and_wait([&work] { work(0); });
}

}  // namespace wmlr
