// The entry point of wmlr._core. It joins two front ends that know nothing of each other: the
// bindings, and the command, which `python -m wmlr` runs and `wmlr flower` extends.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "base/printable.hpp"
#include "cli/run.hpp"
#include "python/bindings/bindings.hpp"
#include "python/command/flower.hpp"

namespace wmlr::python {
namespace {

int run_command(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> argv{"wmlr"};
  for (const nb::bytes& argument : arguments) {
    argv.push_back(argument.c_str());
  }
  return cli::run(static_cast<int>(argv.size()), argv.data());
}

}  // namespace

NB_MODULE(_core, module) {
  module.attr("version") = WMLR_VERSION;
  module.def("run_command", &run_command, nb::arg("arguments"));
  module.def("printable", &printable, nb::arg("text"));
  bind_messages(module);
  bind_options(module);
  bind_sources(module);
  bind_model(module);
  bind_fit(module);
  bind_privacy(module);
  bind_predict(module);
  bind_check(module);
  bind_engine(module);
  bind_questions(module);
  bind_report(module);
  bind_transport(module);
  bind_flower(module);
}

}  // namespace wmlr::python
