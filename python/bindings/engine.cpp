// Descriptions and requests cross into Python as bytes, and answers as arrays.
#include "wmlr/engine.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "model/options/options.hpp"
#include "observed.hpp"
#include "sources.hpp"

namespace wmlr::python {
namespace {

// The sources' arrays are held while the site views them.
struct HeldSite {
  std::vector<HeldSource> sources;
  engine::Site site;
};

nb::bytes message_bytes(const auto& message) {
  const std::string bytes = message.to_bytes();
  return nb::bytes(bytes.data(), bytes.size());
}

std::vector<engine::Description> descriptions_from(const std::vector<nb::bytes>& messages) {
  std::vector<engine::Description> descriptions;
  descriptions.reserve(messages.size());
  for (const nb::bytes& message : messages) {
    descriptions.push_back(engine::Description::from_bytes({message.c_str(), message.size()}));
  }
  return descriptions;
}

HeldSite read_site(const std::vector<HeldSource>& sources, const Specification& specification,
                   std::size_t number, const PredictOptions& options) {
  return {sources, without_gil([&] {
            return engine::Site(sources_of(sources), specification, {number, options.threads});
          })};
}

template <typename Session>
nb::class_<Session> bind_engine_session(nb::module_& module, const char* name) {
  return nb::class_<Session>(module, name)
      .def_prop_ro("done", &Session::done)
      .def_prop_ro("answer_size", [](const Session& self) { return self.request().answer_size(); })
      .def("progress",
           [](const Session& self) {
             const Progress now = self.progress();
             return std::tuple(now.stage, now.round, now.candidates, now.log_likelihood);
           })
      .def("request", [](const Session& self) { return message_bytes(self.request()); })
      .def(
          "accept",
          [](Session& self, const View<double>& view) {
            const std::vector<double> total = to_vector(view);
            without_gil([&] { self.accept(total); });
          },
          "total"_a)
      .def("result", &Session::result);
}

}  // namespace

void bind_engine(nb::module_& module) {
  nb::class_<HeldSite>(module, "EngineSite")
      .def_static("read", &read_site, "sources"_a, "specification"_a, "number"_a, "options"_a)
      .def_prop_ro("rows", [](const HeldSite& self) { return self.site.rows(); })
      .def(
          "renumber", [](HeldSite& self, std::size_t number) { self.site.renumber(number); },
          "number"_a)
      .def("description",
           [](const HeldSite& self) { return message_bytes(self.site.description()); })
      .def(
          "answer",
          [](HeldSite& self, const nb::bytes& request) {
            const std::string_view bytes(request.c_str(), request.size());
            std::vector<double> sums =
                without_gil([&] { return self.site.answer(engine::Request::from_bytes(bytes)); });
            if (!self.site.views_sources()) {
              self.sources.clear();
            }
            return to_array(std::move(sums));
          },
          "request"_a);
  bind_engine_session<engine::FitSession>(module, "EngineFit")
      .def_static(
          "start",
          [](const FitSettings& settings, const std::vector<nb::bytes>& descriptions) {
            return engine::FitSession(settings.specification, settings.options,
                                      descriptions_from(descriptions));
          },
          "settings"_a, "descriptions"_a);
  bind_engine_session<engine::CheckSession>(module, "EngineCheck")
      .def_static(
          "start",
          [](const Model& model, const std::vector<nb::bytes>& descriptions) {
            return engine::CheckSession(model, descriptions_from(descriptions));
          },
          "model"_a, "descriptions"_a);
}

}  // namespace wmlr::python
