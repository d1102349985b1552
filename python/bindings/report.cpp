// The report; the summary, which Python lays out; and figures as points, which matplotlib draws.
#include "wmlr/report.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "model/names.hpp"
#include "report/figures.hpp"
#include "report/summary.hpp"

namespace wmlr::python {
namespace {

constexpr EnumNames<report::Mark, 6> kMarkNames{
    "mark", {"line", "dashed", "segments", "dots", "markers", "area"}};
constexpr EnumNames<report::Spacing, 4> kSpacingNames{"spacing",
                                                      {"linear", "from zero", "whole", "log"}};

enum class FigureKind : std::uint8_t {
  kData,
  kCoefficients,
  kResiduals,
  kNoise,
  kCertainty,
  kCriteria,
  kConvergence
};
constexpr EnumNames<FigureKind, 7> kFigureNames{
    "kind", {"data", "coefficients", "residuals", "noise", "certainty", "criteria", "convergence"}};

report::Figure figure_of(const Fit& fit, std::string_view kind) {
  switch (kFigureNames.parse(kind)) {
    case FigureKind::kData:
      return report::data_figure(fit.model, fit.sample);
    case FigureKind::kCoefficients:
      return report::coefficient_figure(fit.model);
    case FigureKind::kResiduals:
      return report::residual_scatter(fit.model, fit.sample);
    case FigureKind::kNoise:
      return report::residual_histograms(fit.model);
    case FigureKind::kCertainty:
      return report::certainty_figure(fit.model);
    case FigureKind::kCriteria:
      return report::criteria_figure(fit.model);
    case FigureKind::kConvergence:
      return report::convergence_figure(fit.model);
  }
  return {};
}

std::vector<std::pair<double, double>> points_of(const report::Layer& layer) {
  std::vector<std::pair<double, double>> points;
  points.reserve(layer.points.size());
  for (const report::Point& point : layer.points) {
    points.emplace_back(point.x, point.y);
  }
  return points;
}

// In the order of statsmodels: estimate, error, z, p and interval.
std::vector<double> numbers_of(const report::Estimate& row) {
  const Spread spread = row.spread.value_or(Spread{NAN, NAN, NAN});
  return {row.value, spread.std_error, row.z(), row.p_value(), spread.lower, spread.upper};
}

std::vector<std::string> cells_of(const report::Estimate& row) {
  const report::EstimateText text = row.text();
  return {text.value, text.error, text.z, text.p_value, text.lower, text.upper};
}

void bind_summary(nb::module_& module) {
  nb::class_<report::Fact>(module, "Fact")
      .def_ro("name", &report::Fact::name)
      .def_ro("text", &report::Fact::text);
  nb::class_<report::Estimate>(module, "Estimate")
      .def_ro("kind", &report::Estimate::kind)
      .def_ro("term", &report::Estimate::term)
      .def_ro("shared", &report::Estimate::shared)
      .def_prop_ro("numbers", &numbers_of)
      .def_prop_ro("cells", &cells_of);
  nb::class_<report::CriteriaRow>(module, "CriteriaRow")
      .def_ro("cells", &report::CriteriaRow::cells)
      .def_ro("marks", &report::CriteriaRow::marks);
  nb::class_<report::Summary>(module, "Summary")
      .def_ro("setting", &report::Summary::setting)
      .def_ro("components", &report::Summary::components)
      .def_ro("criteria_headings", &report::Summary::criteria_headings)
      .def_ro("criteria", &report::Summary::criteria)
      .def_ro("course", &report::Summary::course);
  module.def("summarize", &report::summarize, nb::arg("model"));
}

}  // namespace

void bind_report(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<report::Axis>(module, "Axis")
      .def_ro("label", &report::Axis::label)
      .def_ro("categories", &report::Axis::categories)
      .def_prop_ro("spacing",
                   [](const report::Axis& self) { return kSpacingNames.name(self.spacing); });

  nb::class_<report::Layer>(module, "Layer")
      .def_ro("colour", &report::Layer::colour)
      .def_ro("label", &report::Layer::label)
      .def_prop_ro("points", &points_of)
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
      "html_report", [](const Fit& fit) { return html_report(fit.model, fit.sample); }, "fit"_a);
  bind_summary(module);
}

}  // namespace wmlr::python
