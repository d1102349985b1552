// Keyword arguments reach the library's structs through its tables of options.
#include "model/options/options.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.hpp"
#include "model/formula/plan.hpp"

namespace wmlr::python {
namespace {

const char* expected(const Set<bool>& /*set*/) { return "True or False"; }
const char* expected(const Set<std::uint64_t>& /*set*/) {
  return "a whole number from 0 to 2^64 - 1";
}
const char* expected(const Set<double>& /*set*/) { return "a number"; }
const char* expected(const Set<char>& /*set*/) { return "one ASCII character"; }
const char* expected(const Set<std::string>& /*set*/) { return "a string"; }
const char* expected(const Set<std::vector<std::string>>& /*set*/) { return "a list of strings"; }
const char* expected(const Set<Model>& /*set*/) { return "a model"; }
const char* expected(const Set<ComponentRange>& /*set*/) {
  return "a whole number, or several with no gap, such as range(1, 7) or [1, 2, 3]";
}

bool from_python(nb::handle given, auto& value) { return nb::try_cast(given, value); }

bool from_python(nb::handle given, ComponentRange& range) {
  if (std::vector<std::size_t> all; !PyRange_Check(given.ptr()) && nb::try_cast(given, all)) {
    std::ranges::sort(all);
    range = all.empty() ? range : ComponentRange{all.front(), all.back()};
    const auto apart = [](std::size_t k, std::size_t next) { return next != k + 1; };
    return !all.empty() && std::ranges::adjacent_find(all, apart) == all.end();
  }
  if (!PyRange_Check(given.ptr())) {
    return PyIndex_Check(given.ptr()) != 0 && nb::try_cast(given, range.first);
  }
  return nb::bool_(given) && given.attr("step").equal(nb::int_(1)) &&
         nb::try_cast(given.attr("start"), range.first) &&
         nb::try_cast(given[nb::int_(-1)], range.last.emplace());
}

void set_option(const Option& option, nb::handle given) {
  const bool takes_list = std::holds_alternative<Set<std::vector<std::string>>>(option.set);
  if (option.set_each && !takes_list &&
      (nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given))) {
    if (nb::len(given) == 1) {
      return set_option(option, nb::object(given[nb::int_(0)]));
    }
    return option.set_each(nb::len(given), [&](std::size_t index, const Option& own) {
      if (const nb::object value = given[nb::int_(index)]; !value.is_none()) {
        set_option(own, value);
      }
    });
  }
  const auto convert_and_set = [&]<typename Value>(const Set<Value>& set) {
    Value value{};
    if (!from_python(given, value)) {
      throw nb::type_error(option.placeholder == "COLUMN" ? "the name of a column" : expected(set));
    }
    set(value);
  };
  std::visit(convert_and_set, option.set);
}

template <typename Target>
nb::class_<Target> bind_table(nb::module_& module, const char* name) {
  const auto keywords = [] {
    Target target;
    std::vector<std::string> names;
    std::ranges::transform(options_of(target), std::back_inserter(names), &Option::keyword);
    return names;
  };
  const auto set = [](Target& target, const std::string& keyword, nb::handle value) {
    const std::vector<Option> options = options_of(target);
    const auto option = std::ranges::find(options, keyword, &Option::keyword);
    if (option == options.end()) {
      throw nb::key_error(keyword.c_str());
    }
    set_option(*option, value);
  };
  return nb::class_<Target>(module, name)
      .def(nb::init<>())
      .def_static("keywords", keywords)
      .def("set", set, "keyword"_a, "value"_a, "A TypeError says what the value must be.");
}

}  // namespace

void bind_options(nb::module_& module) {
  nb::class_<Specification>(module, "Specification")
      .def_ro("formula", &Specification::formula)
      .def_prop_ro(
          "group",
          [](const Specification& self) { return make_plan(self, {})->specification.group; },
          "The column of groups, which the formula may name, or else empty.")
      .def_prop_ro("group_by_site", [](const Specification& self) {
        return self.group_scope == GroupScope::kWholeSite;
      });
  bind_table<CsvFormat>(module, "CsvFormat");
  bind_table<PredictOptions>(module, "PredictOptions");
  bind_table<CurveOptions>(module, "CurveOptions");
  bind_table<FitSettings>(module, "FitSettings")
      .def_ro("specification", &FitSettings::specification)
      .def("validate", [](const FitSettings& self) { self.options.validate(); });
}

}  // namespace wmlr::python
