#include "wmlr/check.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "observed.hpp"
#include "present/verdict.hpp"
#include "sources.hpp"
#include "wmlr/predict.hpp"

namespace wmlr::python {
namespace {

// The JSON, the summary, the page and its section. Scoring has the same option for threads.
std::tuple<std::string, std::string, std::string, std::string> check_sources(
    const Model& model, const std::vector<HeldSource>& held, const PredictOptions& options) {
  const Check result = run_observed(std::nullopt, [&](const Observer& observer) {
    return check(model, sources_of(held), {options.threads}, observer);
  });
  return {to_json(result), summary(result), html_report(result), html_section(result)};
}

}  // namespace

void bind_check(nb::module_& module) {
  module.def("check", &check_sources, "model"_a, "sources"_a, "options"_a);
}

}  // namespace wmlr::python
