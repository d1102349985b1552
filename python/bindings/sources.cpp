// Files, tables in memory, and the roles of their columns.
#include "sources.hpp"

#include <fmt/core.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "design/cells.hpp"
#include "formula/formula_tokens.hpp"
#include "formula/plan.hpp"
#include "model/names.hpp"
#include "properties.hpp"
#include "wmlr/error.hpp"

namespace wmlr::python {
namespace {

using CodesAndLevels = std::pair<View<std::int32_t>, std::vector<std::string>>;
using NamedCells = std::pair<std::string, std::variant<View<double>, CodesAndLevels>>;

HeldSource table_source(const std::string& name, std::size_t rows,
                        const std::vector<NamedCells>& columns) {
  HeldSource held{Table{name, rows, {}}};
  auto& table = std::get<Table>(held.source);
  for (const auto& [column, cells] : columns) {
    const auto* numbers = std::get_if<View<double>>(&cells);
    const auto* labels = std::get_if<CodesAndLevels>(&cells);
    const std::size_t length = numbers != nullptr ? numbers->size() : labels->first.size();
    if (length != rows) {
      throw InputError(
          fmt::format("{}: column '{}' has {} rows, not {}", name, column, length, rows));
    }
    if (numbers != nullptr) {
      held.arrays.push_back(*numbers);
      table.columns.push_back({column, Numbers{numbers->data(), numbers->stride(0)}});
    } else {
      table.columns.push_back({column, Labels{to_vector(labels->first), labels->second}});
    }
  }
  return held;
}

// So that Python converts only the columns that are read, each as its use demands.
std::map<std::string, std::string> column_uses(
    const Specification& specification, const std::vector<std::string>& header,
    const std::optional<std::vector<std::string>>& dot_columns) {
  const auto plan =
      make_plan(specification,
                dot_columns ? *dot_columns : dot_columns_of(*make_plan(specification, {}), header));
  std::map<std::string, std::string> uses;
  for (const PlannedColumn& column : plan->columns) {
    uses[column.name] = column.numeric ? "numbers" : column.bare ? "either" : "labels";
  }
  return uses;
}

}  // namespace

void bind_sources(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<CsvFormat>(module, "CsvFormat")
      .def(nb::init<>())
      .def_rw("delimiter", &CsvFormat::delimiter)
      .def_rw("decimal", &CsvFormat::decimal)
      .def_rw("skip", &CsvFormat::skip)
      .def_rw("na", &CsvFormat::missing);

  nb::class_<HeldSource>(module, "Source")
      .def_static(
          "file",
          [](const std::filesystem::path& path, const CsvFormat& format) {
            return HeldSource{File{path, format}};
          },
          "path"_a, "format"_a)
      .def_static("table", &table_source, "name"_a, "rows"_a, "columns"_a.noconvert(),
                  "Each column is a name with numbers, which are viewed, or (codes, levels).");

  nb::class_<Specification> specification(module, "Specification");
  specification.def(nb::init<>())
      .def_rw("formula", &Specification::formula)
      .def_rw("class_formula", &Specification::class_formula)
      .def_rw("shared", &Specification::shared)
      .def_rw("weights", &Specification::row_weights)
      .def_rw("group", &Specification::group);
  def_named(specification, "group_scope", &Specification::group_scope, kGroupScopeNames);

  module.def("column_uses", &column_uses, "specification"_a, "header"_a,
             "dot_columns"_a = nb::none(), "Of each column read: numbers, labels or either.");
  module.def("formula_name", &formula_name, "column"_a);
  module.def("spells_missing", &spells_missing, "text"_a);
  module.def("parse_number", &parse_number, "text"_a, "decimal"_a = '.');
  module.def("number_label", &number_label, "value"_a);
}

}  // namespace wmlr::python
