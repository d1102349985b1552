// Fitting simulated data. The benchmarks use it too.
#pragma once

#include <cstddef>

#include "analyse/simulate/recovery.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::trial {

inline Model fit_simulated(const Simulation& data, const FitOptions& options,
                           std::size_t sites = 1) {
  return fit(data.sites(sites), data.truth.specification, options).model;
}

inline FitOptions options_for(const SimulateOptions& data, Method method = Method::kAuto) {
  FitOptions options;
  options.k = data.k;
  options.method = method;
  options.constraints.symmetric = data.symmetric;
  return options;
}

// The maximum of the likelihood that lies nearest the truth, which is the best that a fit can do.
inline Model fit_from_truth(const Simulation& data) {
  FitOptions options;
  options.k = data.truth.components.size();
  options.method = Method::kEm;
  options.constraints = data.truth.constraints;
  options.start = data.truth;
  options.covariance = Covariance::kNone;
  return fit_simulated(data, options);
}

}  // namespace wmlr::trial
