// Files, tables in memory, and the roles of their columns.
#include "sources.hpp"

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "data/io/foreign_file.hpp"
#include "data/table/column_type.hpp"
#include "messages.hpp"
#include "wmlr/error.hpp"

namespace wmlr::python {
namespace {

// Codes; levels; the column's use if it is plain text that is still to be typed; Labels::own_order.
using CodedText =
    std::tuple<View<std::int32_t>, std::vector<std::string>, std::optional<std::string>, bool>;
using Days = std::tuple<View<double>>;  // Dates, as days since 1970.
using NamedCells = std::pair<std::string, std::variant<View<double>, Days, CodedText>>;

HeldSource table_source(const std::string& name, std::size_t rows,
                        const std::vector<NamedCells>& columns, const CsvFormat& format) {
  HeldSource held{Table{name, rows, {}, format}};
  auto& table = std::get<Table>(held.source);
  for (const auto& [column, cells] : columns) {
    const auto* days = std::get_if<Days>(&cells);
    if (const auto* numbers = days ? &std::get<0>(*days) : std::get_if<View<double>>(&cells)) {
      if (numbers->size() != rows) {
        throw InputError(fmt::format("{}: column '{}' has {} rows, not {}", name, column,
                                     numbers->size(), rows));
      }
      held.arrays.push_back(*numbers);
      table.columns.push_back(
          {column, Numbers{numbers->data(), numbers->stride(0)}, days != nullptr});
      continue;
    }
    const auto& [codes, levels, use, own_order] = std::get<CodedText>(cells);
    const PlannedColumn planned{
        .name = column, .numeric = use == "numbers", .as_is = use == "either", .predicts = true};
    Labels labels{to_vector(codes), levels, own_order};
    table.columns.push_back(
        {column, use ? labels_of_text(name, planned, std::move(labels)) : std::move(labels)});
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
    uses[column.name] = column.use();
  }
  for (const std::string& name : plan->mentioned) {
    uses.try_emplace(name, "nothing");
  }
  return uses;
}

// A fault comes back as text, since the library's callers catch only its own errors.
ForeignContent read_in_python(const ForeignRequest& request) {
  const nb::gil_scoped_acquire acquired;
  const nb::object content =
      nb::module_::import_("wmlr._sources")
          .attr("read_foreign")(nb::bytes(request.path.c_str()), request.extra, request.sheet,
                                request.named, request.uses);
  if (nb::bytes text; nb::try_cast(content, text)) {
    return {std::string(text.c_str(), text.size())};
  }
  if (nb::isinstance<nb::str>(content)) {
    throw InputError(nb::cast<std::string>(content));
  }
  auto& held = nb::cast<HeldSource&>(content[0]);
  return {std::get<Table>(std::move(held.source)),
          std::make_shared<std::vector<View<double>>>(std::move(held.arrays)),
          messages_from_json(nb::cast<std::string>(content[1]))};
}

}  // namespace

void bind_sources(nb::module_& module) {
  foreign_reader() = read_in_python;
  nb::class_<ForeignColumn>(module, "ForeignColumn")
      .def_ro("use", &ForeignColumn::use)
      .def_ro("missing", &ForeignColumn::missing)
      .def_ro("real", &ForeignColumn::real);
  nb::class_<HeldSource>(module, "Source")
      .def_static(
          "file",
          [](const std::filesystem::path& path, const CsvFormat& format) {
            return HeldSource{File{path, format}};
          },
          "path"_a, "format"_a)
      .def_static("table", &table_source, "name"_a, "rows"_a, "columns"_a.noconvert(),
                  "format"_a = CsvFormat(),
                  "Each column is a name with numbers, which are viewed, or with coded text.");

  module.def("column_uses", &column_uses, "specification"_a, "header"_a,
             "dot_columns"_a = nb::none(),
             "Of each column named: numbers, labels, either or nothing.");
  module.def("formula_name", &formula_name, "column"_a);
  module.def("number_label", &number_label, "value"_a);
}

}  // namespace wmlr::python
