// Rows to plot or to name, from the sites of this process.
#pragma once

#include <vector>

#include "engine/sites/request.hpp"
#include "engine/sites/site.hpp"
#include "estimate/optimize/algebra.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

inline constexpr std::size_t kMostSampledRows = 2000;

// `request` is FitSession::final_request(). The rows are spread evenly over the sites' own, and
// short groups are taken whole.
std::vector<SampledRow> sample_rows(const std::vector<Site>& sites, const Request& request,
                                    const Terms& terms);

// For two such requests: entry (j, l) sums over the site's units their weight, times the
// probability of class j in the first and that of class l in the second.
Matrix shared_units(const Site& site, const Request& first, const Request& second);

// For the same request: the outliers, or the rows that are far out in a predictor, numbered through
// all the sites.
std::vector<std::size_t> find_unusual_rows(const std::vector<Site>& sites, const Request& request,
                                           std::optional<std::size_t> predictor);

}  // namespace wmlr
