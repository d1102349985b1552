// Long calls, which release the GIL and still answer Ctrl-C.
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

template <typename Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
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
      if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
      }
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
