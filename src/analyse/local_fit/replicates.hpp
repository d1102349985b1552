// What the two bootstraps share: fits of many made-up data sets, in an order that threads keep.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "engine/sites/site.hpp"
#include "estimate/session/session.hpp"

namespace wmlr {

// A finished fit, and the sites of this process that it was made from.
struct Original {
  const FitSession& session;
  const std::vector<Site>& sites;
  const FitOptions& options;
  const Observer& observer;

  // The options of a refit, which needs no errors and chooses no k.
  FitOptions refit_options() const;

  // Far from the streams of the search, and its own for each replicate of each `series`.
  Random random(std::size_t series, std::size_t replicate) const;
};

// Empty if these rows have no fit.
std::optional<FitSession> fit_replicate(const Original& original, const FitOptions& options,
                                        Site& site, Workers& workers);

// Calls run(replicate, workers) for each, in parallel, and then wants_more(replicate) in order,
// until that is false.
void run_replicates(const Original& original, std::size_t count,
                    const std::function<void(std::size_t, Workers&)>& run,
                    const std::function<bool(std::size_t)>& wants_more = {});

// Throws InputError, naming the flag, unless the weights are whole numbers.
void require_whole_weights(const std::vector<double>& weights, std::string_view flag);

}  // namespace wmlr
