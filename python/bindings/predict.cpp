#include "wmlr/predict.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "messages.hpp"
#include "observed.hpp"
#include "sources.hpp"

namespace wmlr::python {
namespace {

// By the names of wmlr.Prediction's fields, and the warnings.
nb::typed<nb::dict, nb::str, nb::any> predict_source(const Model& model, const HeldSource& held,
                                                     const PredictOptions& options) {
  Prediction result = run_observed(std::nullopt, [&](const Observer& observer) {
    return predict(model, held.source, options, observer);
  });
  nb::dict fields;
  fields["mean"] = to_array(std::move(result.mean));
  fields["lower"] = options.level ? nb::cast(to_array(std::move(result.lower))) : nb::none();
  fields["upper"] = options.level ? nb::cast(to_array(std::move(result.upper))) : nb::none();
  fields["component_means"] =
      to_array(std::move(result.component_means), {result.rows, result.by_group ? 0 : result.k});
  fields["priors"] = to_array(std::move(result.priors), {result.rows, result.k});
  fields["probabilities"] = to_array(std::move(result.probabilities), {result.rows, result.k});
  fields["component"] = to_array(std::move(result.component));
  fields["log_likelihood"] = to_array(std::move(result.log_likelihood));
  fields["observations"] = result.observations;
  const std::size_t response = response_index(model, options.response);
  fields["own_curve"] = response_model(model, response).random_terms.empty() || result.by_group
                            ? nb::none()
                            : nb::cast(to_array(std::move(result.own_curve)));
  fields["responses"] =
      options.marks() ? nb::cast(to_array(std::move(result.responses))) : nb::none();
  nb::dict kept;
  for (auto& [name, cells] : result.kept) {
    kept[name.c_str()] = nb::make_tuple(to_array(std::move(cells.codes)), cells.levels);
  }
  fields["kept"] = kept;
  fields["by_group"] = result.by_group;
  fields["warnings"] = messages_to_json(result.warnings);
  return fields;
}

// Each row's distribution function at its response, and its quantiles.
std::pair<Array<double>, Array<double>> distribution(const Model& model, const HeldSource& held,
                                                     PredictOptions options,
                                                     std::vector<double> quantiles) {
  options.cdf = true;
  options.quantiles = std::move(quantiles);
  Prediction result = run_observed(std::nullopt, [&](const Observer& observer) {
    return predict(model, held.source, options, observer);
  });
  return {to_array(std::move(result.cdf)),
          to_array(std::move(result.quantiles), {result.rows, options.quantiles.size()})};
}

std::pair<Array<double>, Array<std::int32_t>> draw_for_source(const Model& model,
                                                              const HeldSource& held,
                                                              std::uint64_t seed) {
  Draws draws = without_gil([&] { return draw_responses(model, held.source, seed); });
  if (!draws.other_responses.empty()) {
    const std::size_t rows = draws.response.size();
    for (const std::vector<double>& other : draws.other_responses) {
      draws.response.insert(draws.response.end(), other.begin(), other.end());
    }
    return {to_array(std::move(draws.response), {1 + draws.other_responses.size(), rows}),
            to_array(std::move(draws.component))};
  }
  return {to_array(std::move(draws.response)), to_array(std::move(draws.component))};
}

}  // namespace

void bind_predict(nb::module_& module) {
  module.def("predict", &predict_source, "model"_a, "source"_a, "options"_a);
  module.def("distribution", &distribution, "model"_a, "source"_a, "options"_a, "quantiles"_a);
  module.def("draw_responses", &draw_for_source, "model"_a, "source"_a, "seed"_a);
}

}  // namespace wmlr::python
