#include "observed.hpp"

#include <thread>

namespace wmlr::python {
namespace {

// The GIL guards both.
int calls_under_way = 0;
std::optional<std::thread::id> exiting_thread;

// Python runs this after it has joined all but its daemon threads, while those may still run.
void end_long_calls() {
  exiting_thread = std::this_thread::get_id();
  // A daemon thread is never unwound, so what it holds at the end is no leak.
  nb::set_leak_warnings(false);
  while (calls_under_way > 0) {
    raise_if_told_to_stop();
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

LongCall::LongCall() {
  raise_if_told_to_stop();
  ++calls_under_way;
  thread_ = PyEval_SaveThread();
}

LongCall::~LongCall() {
  PyEval_RestoreThread(thread_);
  --calls_under_way;
}

void stop_long_calls_at_exit() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(end_long_calls));
  // A forked child has none of its parent's other threads.
  nb::module_::import_("os").attr("register_at_fork")(
      "after_in_child"_a = nb::cpp_function([] { calls_under_way = 0; }));
}

void raise_if_told_to_stop() {
  if (exiting_thread && exiting_thread != std::this_thread::get_id()) {
    PyErr_SetNone(PyExc_SystemExit);  // It ends a thread without a traceback.
    throw nb::python_error();
  }
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

}  // namespace wmlr::python
