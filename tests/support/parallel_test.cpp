#include "base/parallel.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <stdexcept>

namespace wmlr {
namespace {

// Each task waits for all the others, so they meet only if each has a thread.
bool tasks_meet(std::size_t count) {
  std::mutex mutex;
  std::condition_variable arrival;
  std::size_t arrived = 0;
  bool met = true;
  parallel_for(count, count, [&](std::size_t /*index*/, std::size_t /*worker*/) {
    std::unique_lock lock(mutex);
    ++arrived;
    arrival.notify_all();
    if (!arrival.wait_for(lock, std::chrono::seconds(20), [&] { return arrived == count; })) {
      met = false;
    }
  });
  return met;
}

bool rethrows_from(std::size_t failing) {
  try {
    parallel_for(64, 3, [failing](std::size_t index, std::size_t /*worker*/) {
      if (index == failing) {
        throw std::range_error("from a task");
      }
    });
  } catch (const std::range_error&) {
    return true;
  }
  return false;
}

// EXPECT_EXIT runs its statement in a forked child.
TEST(ParallelDeathTest, AForkedChildHasTheThreadsThatItAsksFor) {
  ASSERT_TRUE(rethrows_from(5));  // The parent's pool has started.
  EXPECT_EXIT(std::_Exit(tasks_meet(3) ? 0 : 1), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(std::_Exit(rethrows_from(0) && rethrows_from(63) ? 0 : 1), testing::ExitedWithCode(0),
              "");
}

}  // namespace
}  // namespace wmlr
