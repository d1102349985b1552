#pragma once

#include <cstddef>
#include <functional>

namespace wmlr {

// The threads to use when `requested` are asked for; 0 asks for every core.
std::size_t thread_count(std::size_t requested);

// Calls task(index, worker) for each index below `count`, in any order. No two calls at one time
// have the same worker, which is below thread_count(threads). A task's exception is rethrown here.
void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t, std::size_t)>& task);

}  // namespace wmlr
