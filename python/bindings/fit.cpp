#include "wmlr/fit.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "model/options/options.hpp"
#include "observed.hpp"
#include "present/classes.hpp"
#include "sources.hpp"

namespace wmlr::python {
namespace {

Fit fit_sources(const std::vector<HeldSource>& held, const FitSettings& settings,
                const std::optional<Listener>& listener) {
  return run_observed(listener, [&](const Observer& observer) {
    return fit(sources_of(held), settings.specification, settings.options, observer);
  });
}

}  // namespace

void bind_fit(nb::module_& module) {
  stop_long_calls_at_exit();
  nb::class_<Fit>(module, "Fit")
      .def(nb::init<Model>(), "model"_a)
      .def_ro("model", &Fit::model)
      .def(
          "of_response",
          [](const Fit& self, std::size_t index) {
            return report::response_fit(self.model, self.sample, index);
          },
          "index"_a)
      .def_ro("others", &Fit::others, nb::rv_policy::copy);
  module.def("fit", &fit_sources, "sources"_a, "settings"_a, "listener"_a = nb::none());
}

}  // namespace wmlr::python
