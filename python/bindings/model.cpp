// A model is opaque here. Python reads its fields from its JSON, the documented form.
#include "wmlr/model.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "base/atomic_file.hpp"
#include "bindings.hpp"
#include "estimate/inference/criteria.hpp"

namespace wmlr::python {

void bind_model(nb::module_& module) {
  using Path = std::filesystem::path;
  nb::class_<Model>(module, "Model")
      .def_static(
          "load", [](const Path& path) { return load_model(path); }, "path"_a)
      .def_static("from_json", &model_from_json, "text"_a, "origin"_a = "model")
      .def(
          "save", [](const Model& model, const Path& path) { save_model(model, path); }, "path"_a)
      .def("to_json", [](const Model& model) { return to_json(model); })
      .def(
          "with_columns",
          [](Model model, const std::string& group, const std::string& weights) {
            model.specification.group = group;
            model.specification.row_weights = weights;
            model.specification.sampling_weights.clear();
            return model;
          },
          "group"_a, "weights"_a, "A copy that reads groups and row weights from these columns.")
      .def("with_response_first", &with_response_first, "name"_a)
      .def_ro("specification", &Model::specification);

  module.def(
      "write_file", [](const Path& path, std::string_view text) { write_file(path, text); },
      "path"_a, "text"_a, "Replace the file in one step, or leave it as it was.");
  module.def("aic", &akaike_criterion, "log_likelihood"_a, "parameters"_a);
  module.def("bic", &bayes_criterion, "log_likelihood"_a, "parameters"_a, "observations"_a);
}

}  // namespace wmlr::python
