// Rows to plot or to name, from the sites of this process.
#pragma once

#include <vector>

#include "federation/request.hpp"
#include "federation/site.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

inline constexpr std::size_t kMostSampledRows = 2000;

// `request` is FitSession::final_request(). The rows are spread evenly over the sites' own.
std::vector<SampledRow> sample_rows(const std::vector<Site>& sites, const Request& request,
                                    const Terms& terms);

// For the same request: the outliers, or the rows that are far out in a predictor, numbered through
// all the sites.
std::vector<std::size_t> find_unusual_rows(const std::vector<Site>& sites, const Request& request,
                                           std::optional<std::size_t> predictor);

}  // namespace wmlr
