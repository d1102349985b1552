// A private fit across a study's sites, on both sides, and the analyst's side of a sampled one.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "engine/privacy/budget.hpp"
#include "engine/privacy/private_site.hpp"
#include "estimate/privacy/session.hpp"
#include "python/command/study.hpp"

namespace wmlr::python {

void bind_flower_privacy(nb::module_& module) {
  using privacy::PrivateSession;
  using privacy::PrivateSite;
  module.attr("default_delta") = privacy::kDefaultDelta;
  module.def("rho_of", &privacy::rho_of, "epsilon"_a, "delta"_a);
  module.def("epsilon_of", &privacy::epsilon_of, "rho"_a, "delta"_a);

  nb::class_<PrivateSession>(module, "PrivateStudy")
      .def_prop_ro("done", &PrivateSession::done)
      .def_prop_ro("rho", &PrivateSession::rho)
      .def_prop_ro("facts", [](const PrivateSession& self) { return to_text(self.terms().facts); })
      .def_prop_ro("schema",
                   [](const PrivateSession& self) { return to_wire(self.terms().schema); })
      .def_prop_ro("reply_size", &PrivateSession::reply_size)
      .def_prop_ro("asked",
                   [](const PrivateSession& self) {
                     return std::vector<std::size_t>(self.asked().begin(), self.asked().end());
                   })
      .def("plain_request",
           [](const PrivateSession& self) {
             const std::string request = pack_numbers(encode(self.plain_request()));
             return nb::bytes(request.data(), request.size());
           })
      .def("add",
           [](PrivateSession& self, std::size_t agent, const View<double>& sums) {
             self.add({&agent, 1}, to_vector(sums));
           })
      .def("end_round", [](PrivateSession& self) { without_gil([&] { self.end_round(); }); })
      .def("request", [](const PrivateSession& self) { return to_text(self.request()); })
      .def("accept", [](PrivateSession& self, const View<double>& totals) {
        const std::vector<double> sums = to_vector(totals);
        without_gil([&] { self.accept(sums); });
      });

  nb::class_<PrivateSite>(module, "PrivateSite")
      .def(
          "__init__",
          [](PrivateSite* self, const SitePolicy& policy, const HeldSource& held,
             std::size_t threads) {
            without_gil([&] {
              new (self) PrivateSite(policy, held.source, privacy::system_sampler(), threads);
            });
          },
          "policy"_a, "source"_a, "threads"_a)
      .def("agree",
           [](PrivateSite& self, const std::string& specification, const std::string& facts) {
             self.agree(from_wire<Specification>(specification), facts);
           })
      .def("cost", [](const PrivateSite& self,
                      const std::string& request) { return self.read_request(request).rho(); })
      .def("answer", [](PrivateSite& self, const std::string& request) {
        return to_array(without_gil([&] { return self.answer(self.read_request(request)); }));
      });
}

}  // namespace wmlr::python
