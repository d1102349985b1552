// Private fits on local rows, and the sampler that every private sum gets its noise from.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "estimate/privacy/private_fit.hpp"
#include "model/options/options.hpp"
#include "observed.hpp"
#include "sources.hpp"

namespace wmlr::python {
namespace {

// The command calls this too, and cannot pass on a Python error.
void sample_in_python(std::span<std::int64_t> sums, double scale) {
  const nb::gil_scoped_acquire acquired;
  try {
    const auto noisy = nb::cast<std::vector<std::int64_t>>(
        nb::module_::import_("wmlr._noise")
            .attr("with_noise")(std::vector(sums.begin(), sums.end()), scale));
    std::ranges::copy_n(noisy.begin(), std::ssize(sums), sums.begin());
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) {
      throw Interrupted();
    }
    throw InputError(nb::str(error.value()).c_str());
  }
}

Fit fit_sources_privately(const std::vector<HeldSource>& held, const FitSettings& settings,
                          const privacy::PrivacyOptions& options,
                          const std::optional<Listener>& listener) {
  return run_observed(listener, [&](const Observer& observer) {
    return Fit{privacy::fit_privately(sources_of(held), settings.specification, settings.options,
                                      options, observer),
               {}};
  });
}

}  // namespace

void bind_privacy(nb::module_& module) {
  using privacy::PrivacyOptions;
  using privacy::PublicFacts;
  privacy::system_sampler() = sample_in_python;
  nb::class_<PrivacyOptions>(module, "PrivacyOptions")
      .def(
          "__init__",
          [](PrivacyOptions* self, std::optional<double> epsilon, std::optional<double> delta,
             decltype(PublicFacts::bounds) bounds, decltype(PublicFacts::levels) levels) {
            new (self) PrivacyOptions{epsilon, delta, {std::move(bounds), std::move(levels)}};
          },
          "epsilon"_a.none(), "delta"_a.none(), "bounds"_a, "levels"_a)
      .def_prop_ro("wanted", &PrivacyOptions::wanted);
  module.def("fit_privately", &fit_sources_privately, "sources"_a, "settings"_a, "privacy"_a,
             "listener"_a = nb::none());
}

}  // namespace wmlr::python
