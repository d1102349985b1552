// The report; the summary; and figures as points, which matplotlib draws.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <vector>

#include "bindings.hpp"
#include "model/file/names.hpp"
#include "present/classes.hpp"
#include "present/figures.hpp"
#include "present/page.hpp"
#include "wmlr/report.hpp"

namespace wmlr::python {
namespace {

constexpr EnumNames<report::Mark, 7> kMarkNames{
    "mark", {"line", "dashed", "segments", "dots", "markers", "area", "trace"}};
constexpr EnumNames<report::Spacing, 5> kSpacingNames{
    "spacing", {"linear", "from zero", "whole", "log", "dates"}};

template <report::Figure (*kDraw)(const Model&)>
report::Figure without_rows(const Model& model, const std::vector<SampledRow>& /*sample*/) {
  return kDraw(model);
}

report::Figure figure_of(const Fit& fit, std::string_view kind) {
  constexpr EnumNames<std::size_t, 7> kKinds{
      "kind",
      {"data", "coefficients", "residuals", "noise", "certainty", "criteria", "convergence"}};
  constexpr std::array kFigures{&report::data_figure,
                                &without_rows<report::coefficient_figure>,
                                &report::residual_scatter,
                                &without_rows<report::residual_histograms>,
                                &without_rows<report::certainty_figure>,
                                &without_rows<report::criteria_figure>,
                                &without_rows<report::convergence_figure>};
  const Fit first = report::response_fit(fit.model, fit.sample, 0);
  return kFigures.at(kKinds.parse(kind))(first.model, first.sample);
}

}  // namespace

void bind_report(nb::module_& module) {
  nb::class_<report::Axis>(module, "Axis")
      .def_ro("label", &report::Axis::label)
      .def_ro("categories", &report::Axis::categories)
      .def_prop_ro("spacing",
                   [](const report::Axis& self) { return kSpacingNames.name(self.spacing); });

  nb::class_<report::Point>(module, "Point")
      .def_ro("x", &report::Point::x)
      .def_ro("y", &report::Point::y);

  nb::class_<report::Layer>(module, "Layer")
      .def_ro("colour", &report::Layer::colour)
      .def_ro("label", &report::Layer::label)
      .def_ro("points", &report::Layer::points)
      .def_prop_ro("mark", [](const report::Layer& self) { return kMarkNames.name(self.mark); });

  nb::class_<report::Panel>(module, "Panel")
      .def_ro("title", &report::Panel::title)
      .def_ro("x", &report::Panel::x)
      .def_ro("y", &report::Panel::y)
      .def_ro("layers", &report::Panel::layers);

  nb::class_<report::Figure>(module, "Figure")
      .def_ro("panels", &report::Figure::panels)
      .def_ro("columns", &report::Figure::columns)
      .def_ro("panel_height", &report::Figure::panel_height)
      .def_ro("width", &report::Figure::width);

  module.def("figure", &figure_of, "fit"_a, "kind"_a);
  module.def(
      "html_report",
      [](const Fit& fit, std::string_view more_sections) {
        return report::page_with(fit.model, fit.sample, more_sections, as_argument);
      },
      "fit"_a, "more_sections"_a);
  module.def(
      "summary_text_and_html",
      [](const Model& model) {
        return std::pair(summary(model, as_argument), report::summary_html(model, as_argument));
      },
      "model"_a);
}

}  // namespace wmlr::python
