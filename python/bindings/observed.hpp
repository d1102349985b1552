// Long calls, which release the GIL and still answer Ctrl-C and the end of the program.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <chrono>
#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "bindings.hpp"
#include "wmlr/error.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::python {

// Takes the members of a Progress.
using Listener = nb::typed<nb::callable, nb::object(std::string_view, std::size_t, std::size_t,
                                                    std::optional<double>)>;

// Releases the GIL for its lifetime. The end of the program waits for it, since Python kills a
// daemon thread that asks for the GIL back, and that aborts a process within C++.
class LongCall {
 public:
  LongCall();  // Raises SystemExit if another thread is ending the program.
  LongCall(const LongCall&) = delete;
  LongCall& operator=(const LongCall&) = delete;
  ~LongCall();

 private:
  PyThreadState* thread_ = nullptr;
};

// Has Python stop the long calls of other threads at its exit, and wait for them.
void stop_long_calls_at_exit();

// Raises what a signal handler raises, or SystemExit if another thread is ending the program.
// It needs the GIL.
void raise_if_told_to_stop();

template <typename Work>
auto without_gil(const Work& work) {
  const LongCall call;
  return work();
}

// Returns work(observer). The listener hears of each round. What it or a signal handler raises
// stops the work, and is raised again once the library has unwound.
template <typename Work>
auto run_observed(const std::optional<Listener>& listener, const Work& work) {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL from a busy thread costs 5 ms, so it is not taken at every poll.
  constexpr std::chrono::milliseconds kBetweenPolls{100};
  auto next_poll = Clock::now() + kBetweenPolls;
  std::pair<std::string, std::size_t> heard;  // The stage and the round.
  std::exception_ptr raised;
  const Observer observer = [&](const Progress& progress) {
    if (Clock::now() < next_poll &&
        (!listener || (heard.first == progress.stage && heard.second == progress.round))) {
      return true;
    }
    const nb::gil_scoped_acquire acquired;
    try {
      raise_if_told_to_stop();
      if (listener) {
        (*listener)(progress.stage, progress.round, progress.candidates, progress.log_likelihood);
      }
    } catch (const nb::python_error&) {
      raised = std::current_exception();
      return false;
    }
    heard = {std::string(progress.stage), progress.round};
    next_poll = Clock::now() + kBetweenPolls;
    return true;
  };
  try {
    return without_gil([&] { return work(observer); });
  } catch (const Interrupted&) {
    if (raised) {
      std::rethrow_exception(raised);
    }
    throw;
  }
}

}  // namespace wmlr::python
