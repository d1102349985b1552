#include "estimate/shapes/witness.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "wmlr/error.hpp"

namespace wmlr::shapes {
namespace {

constexpr std::size_t kMostExtraComponents = 6;

// Any witness gives a bound, so it need not be at its very maximum.
constexpr std::size_t kWitnessIterations = 200;
constexpr double kWitnessTolerance = 1e-4;

// The model itself was fitted to these rows, so what goes wrong here is the witness's own fault.
auto for_the_witness(std::size_t k, const auto& step) {
  const auto explained = [k](const Error& error) {
    return fmt::format(
        "the critic of [[--objective wasserstein]] needs {} components with no constraints: {}", k,
        error.marked());
  };
  try {
    return step();
  } catch (const InputError& error) {
    throw InputError(explained(error));
  } catch (const FitError& error) {
    throw FitError(explained(error));
  }
}

ShapeSession witness_search(Specification specification, const FitOptions& of_model,
                            const Schema& schema, const std::vector<Description>& sites,
                            Sites kind) {
  specification.shared.clear();
  specification.rounded_to = 0;  // The passes of transport take every response as exact.
  const std::size_t k = of_model.k;
  FitOptions options;
  options.method = of_model.method;
  options.seed = of_model.seed;
  options.shape = kind == Sites::kOwn ? Shape::kAuto : Shape::kPlain;
  options.keep_family = options.drop_redundant = true;
  options.covariance = Covariance::kNone;
  options.tolerance = kWitnessTolerance;
  options.max_iterations = kWitnessIterations;
  return {specification,
          options,
          sites,
          kind,
          {.least_k = k,
           .most_k = std::min(k + kMostExtraComponents, kMaxComponents - k),
           .look_ahead = 1,
           .may_add = {.class_formula = false, .random_effects = false},
           .schema = schema}};
}

}  // namespace

WitnessSession::WitnessSession(const Specification& specification, const FitOptions& options,
                               const Schema& schema, const std::vector<Description>& sites,
                               Sites kind)
    : least_k_(options.k), search_(for_the_witness(least_k_, [&] {
        return witness_search(specification, options, schema, sites, kind);
      })) {}

void WitnessSession::accept(std::span<const double> sums) {
  for_the_witness(least_k_, [&] { search_.accept(sums); });
}

wasserstein::Witness WitnessSession::witness() const {
  const FitSession& fit = search_.fit();
  const std::size_t k = fit.model().criteria.k;
  return {fit.problem(),
          fit.problem()->from_model(fit.model()),
          fit.terms(),
          fit.request(),
          fit.model().communication,
          k == fit.problem()->options.k_max.value_or(k)};
}

}  // namespace wmlr::shapes
