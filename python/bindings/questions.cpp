#include "wmlr/questions.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "observed.hpp"
#include "sources.hpp"
#include "wmlr/three_step.hpp"

namespace wmlr::python {
namespace {

using Texts = std::vector<std::string>;

// As it is pickled: the title, the columns and the notes.
using TableState = std::tuple<
    std::string,
    std::vector<std::tuple<std::string, std::string, decltype(ResultColumn::cells), int>>, Texts>;

TableState state_of(const ResultTable& table) {
  TableState state{table.title, {}, table.notes};
  for (const auto& [name, heading, cells, digits] : table.columns) {
    std::get<1>(state).emplace_back(name, heading, cells, static_cast<int>(digits));
  }
  return state;
}

void restore(ResultTable& table, const TableState& state) {
  new (&table) ResultTable{std::get<0>(state), {}, std::get<2>(state)};
  for (const auto& [name, heading, cells, digits] : std::get<1>(state)) {
    table.columns.push_back({name, heading, cells, static_cast<Digits>(digits)});
  }
}

template <auto kTable>
ResultTable by_columns(const Model& model, const std::vector<HeldSource>& held,
                       const Texts& columns) {
  return run_observed(std::nullopt, [&](const Observer& observer) {
    return kTable(model, sources_of(held), columns, observer);
  });
}

// As JSON, and as a table.
std::pair<std::string, ResultTable> outcome_of(const Model& model,
                                               const std::vector<HeldSource>& held,
                                               const std::string& column, const Texts& adjust,
                                               std::string_view method) {
  const ClassOutcome outcome = run_observed(std::nullopt, [&](const Observer& observer) {
    return class_outcome(model, sources_of(held), {column, adjust, parse_three_step(method)},
                         observer);
  });
  return {to_json(outcome), table_of(outcome)};
}

}  // namespace

void bind_questions(nb::module_& module) {
  nb::class_<ResultColumn>(module, "ResultColumn")
      .def_ro("name", &ResultColumn::name)
      .def_ro("cells", &ResultColumn::cells);
  nb::class_<ResultTable>(module, "ResultTable")
      .def_ro("title", &ResultTable::title)
      .def_ro("columns", &ResultTable::columns)
      .def_ro("notes", &ResultTable::notes)
      .def("__getstate__", &state_of)
      .def("__setstate__", &restore)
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
      [](const Model& model, const std::vector<HeldSource>& held, const Texts& columns,
         bool corrected) {
        return run_observed(std::nullopt, [&](const Observer& observer) {
          return class_profiles(model, sources_of(held), columns, observer,
                                corrected ? Correction::kThreeStep : Correction::kNone);
        });
      },
      "model"_a, "sources"_a, "columns"_a, "corrected"_a);
  module.def(
      "class_trajectories",
      [](const Model& model, const std::vector<HeldSource>& held, const std::string& along,
         std::size_t points) {
        return run_observed(std::nullopt, [&](const Observer& observer) {
          return class_trajectories(model, sources_of(held), along, points, observer);
        });
      },
      "model"_a, "sources"_a, "along"_a, "points"_a);
  module.def("class_outcome", &outcome_of, "model"_a, "sources"_a, "column"_a, "adjust"_a,
             "method"_a);
  module.def("class_covariates", &by_columns<class_covariates>, "model"_a, "sources"_a,
             "columns"_a);
  module.def("marginal_effects", &by_columns<marginal_effects>, "model"_a, "sources"_a,
             "columns"_a);
  module.def("relabelled", &relabelled, "fit"_a, "order"_a, "names"_a);
}

}  // namespace wmlr::python
