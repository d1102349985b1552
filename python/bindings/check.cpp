#include "wmlr/check.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "messages.hpp"
#include "observed.hpp"
#include "present/verdict.hpp"
#include "sources.hpp"
#include "wmlr/predict.hpp"

namespace wmlr::python {
namespace {

// Scoring has the same option for threads.
Check check_sources(const Model& model, const std::vector<HeldSource>& held,
                    const PredictOptions& options) {
  return run_observed(std::nullopt, [&](const Observer& observer) {
    return check(model, sources_of(held), {options.threads}, observer);
  });
}

}  // namespace

void bind_check(nb::module_& module) {
  nb::class_<Check>(module, "Check")
      .def(
          "texts",
          [](const Check& self, const Renamed& renamed) {
            const OptionStyle style = as_arguments(renamed);
            std::vector<std::string> remedies;
            for (const Finding& finding : self.findings) {
              remedies.push_back(to_string(finding.remedy, style));
            }
            return std::tuple(to_json(self), remedies, summary(self, style), html_report(self),
                              html_section(self, style));
          },
          "renamed"_a, "The JSON, the findings' remedies, the summary, the page and its section.");
  module.def("check", &check_sources, "model"_a, "sources"_a, "options"_a);
}

}  // namespace wmlr::python
