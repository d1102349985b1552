#include "wmlr/questions.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "observed.hpp"
#include "sources.hpp"

namespace wmlr::python {

void bind_questions(nb::module_& module) {
  nb::class_<ResultColumn>(module, "ResultColumn")
      .def_ro("name", &ResultColumn::name)
      .def_ro("cells", &ResultColumn::cells);
  nb::class_<ResultTable>(module, "ResultTable")
      .def_ro("title", &ResultTable::title)
      .def_ro("columns", &ResultTable::columns)
      .def_ro("notes", &ResultTable::notes)
      .def("format", &format_table, "format"_a);
  nb::class_<HypothesisTest>(module, "HypothesisTest")

      .def("to_json", [](const HypothesisTest& test) { return to_json(test); })
      .def("table", [](const HypothesisTest& test) { return table_of(test); });
  module.def("wald_test", &wald_test, "model"_a, "hypothesis"_a);
  module.def(
      "table_of", [](const Model& model, std::string_view name) { return table_of(model, name); },
      "model"_a, "name"_a);
  module.def(
      "class_curves",
      [](const Model& model, const CurveOptions& options, const std::vector<HeldSource>& held) {
        return without_gil([&] { return class_curves(model, options, sources_of(held)); });
      },
      "model"_a, "options"_a, "sources"_a);
  module.def(
      "class_profiles",
      [](const Model& model, const std::vector<HeldSource>& held,
         const std::vector<std::string>& columns) {
        return run_observed(std::nullopt, [&](const Observer& observer) {
          return class_profiles(model, sources_of(held), columns, observer);
        });
      },
      "model"_a, "sources"_a, "columns"_a);
}

}  // namespace wmlr::python
