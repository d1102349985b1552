// Rows to plot or to name, from the sites of this process.
#pragma once

#include <vector>

#include "engine/sites/request.hpp"
#include "engine/sites/site.hpp"
#include "estimate/optimize/algebra.hpp"
#include "model/formula/layout.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

inline constexpr std::size_t kMostSampledRows = 2000;

// `request` is FitSession::final_request(). The rows are spread evenly, as this
// process's share of a sample of `all_rows`, and short groups are taken whole.
std::vector<SampledRow> sample_rows(const std::vector<Site>& sites, const Request& request,
                                    const Layout& layout, std::size_t all_rows, std::size_t seed);

// A sample as plain numbers, for MPI and R. Unpacking appends to `rows`, with new numbers for
// groups.
std::vector<double> pack_sample(const std::vector<SampledRow>& rows);
void unpack_sample(std::span<const double> numbers, const Model& model,
                   std::vector<SampledRow>& rows);

// For two such requests: entry (j, l) sums over the site's units their weight, times the
// probability of class j in the first and that of class l in the second.
Matrix class_overlap(const Site& site, const Request& first, const Request& second);

// For the same request: the outliers, or the rows that are far out in a predictor, numbered through
// all the sites.
std::vector<std::size_t> find_unusual_rows(const std::vector<Site>& sites, const Request& request,
                                           std::size_t response,
                                           std::optional<std::size_t> predictor);

}  // namespace wmlr
