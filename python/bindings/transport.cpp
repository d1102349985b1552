#include "wmlr/transport.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "observed.hpp"
#include "sources.hpp"

namespace wmlr::python {
namespace {

using Values = std::vector<double>;
using WithoutGil = nb::call_guard<LongCall>;

template <typename Function>
Array<double> at_each(const View<double>& y, const Function& function) {
  Values values = to_vector(y);
  run_observed(std::nullopt, [&](const Observer& observer) {
    for (double& value : values) {
      if (!observer({})) {
        throw Interrupted();
      }
      value = function(value);
    }
  });
  return to_array(std::move(values));
}

template <double (SoftmaxPotential::*kMember)(double) const>
Array<double> softmax_at(const SoftmaxPotential& potential, const View<double>& y) {
  return at_each(y, [&](double value) { return (potential.*kMember)(value); });
}

// Weights, means and sigmas, each rows × k. A row without a law is NaN.
std::tuple<Array<double>, Array<double>, Array<double>> laws_of_rows(const Model& model,
                                                                     const HeldSource& held) {
  const auto laws = without_gil([&] { return conditional_laws(model, held.source); });
  const std::size_t k = model.components.size();
  const auto gather = [&](Values NormalMixture::*member) {
    Values values(laws.size() * k, std::nan(""));
    for (std::size_t row = 0; row < laws.size(); ++row) {
      if (laws[row]) {
        std::ranges::copy((*laws[row]).*member, &values[row * k]);
      }
    }
    return to_array(std::move(values), {laws.size(), k});
  };
  return {gather(&NormalMixture::weights), gather(&NormalMixture::means),
          gather(&NormalMixture::sigmas)};
}

Array<double> law_map(const NormalMixture& from, const NormalMixture& to, const View<double>& y) {
  return at_each(y, [&](double value) { return transport_map(from, to, value); });
}

Array<double> law_potential(const NormalMixture& from, const NormalMixture& to,
                            const View<double>& y) {
  return to_array(without_gil([&] { return optimal_potential(from, to, to_vector(y)); }));
}

Array<double> model_map(const Model& from, const Model& to, const HeldSource& held) {
  return to_array(run_observed(std::nullopt, [&](const Observer& observer) {
    return transport_map(from, to, held.source, observer);
  }));
}

double model_distance(const Model& from, const Model& to, const HeldSource& held) {
  return run_observed(std::nullopt, [&](const Observer& observer) {
    return wasserstein_distance(from, to, held.source, observer);
  });
}

}  // namespace

void bind_transport(nb::module_& module) {
  nb::class_<NormalMixture>(module, "NormalMixture")
      .def(nb::init<Values, Values, Values>(), "weights"_a, "means"_a, "sigmas"_a);
  nb::class_<SoftmaxPotential>(module, "SoftmaxPotential")
      .def(nb::init<Values, Values, double, double>(), "plus"_a, "minus"_a, "sigma"_a, "scale"_a)
      .def("value", &softmax_at<&SoftmaxPotential::value>, "y"_a)
      .def("slope", &softmax_at<&SoftmaxPotential::slope>, "y"_a)
      .def("c_transform", &softmax_at<&SoftmaxPotential::c_transform>, "y"_a);
  nb::class_<SoftmaxError>(module, "SoftmaxError")
      .def_ro("classification", &SoftmaxError::classification)
      .def_ro("map", &SoftmaxError::map)
      .def_ro("potential", &SoftmaxError::potential);
  module.def("softmax_error", &softmax_error, "source"_a, "target"_a, "sigma"_a, WithoutGil());
  module.def("law_map", &law_map, "source"_a, "target"_a, "y"_a);
  module.def("law_potential", &law_potential, "source"_a, "target"_a, "y"_a);
  module.def("law_distance",
             nb::overload_cast<const NormalMixture&, const NormalMixture&>(&wasserstein_distance),
             "source"_a, "target"_a, WithoutGil());
  module.def("conditional_laws", &laws_of_rows, "model"_a, "rows"_a);
  module.def("model_map", &model_map, "source"_a, "target"_a, "rows"_a);
  module.def("model_distance", &model_distance, "source"_a, "target"_a, "rows"_a);
}

}  // namespace wmlr::python
