// A site's part of the data sets that a bootstrap fits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analyse/sessions/round.hpp"
#include "engine/sites/site.hpp"

namespace wmlr {

// How many copies the draws range over here: those of rows if responses are drawn, and otherwise
// those of units. Throws InputError if the weights that count them are not whole.
double count_copies(const std::vector<Site>& parts, const Resampling& resampling);

// `parts` hold the rows of the site with this number. The result may have no rows.
Design replicate_rows(const std::vector<Site>& parts, std::size_t number,
                      const Resampling& resampling, std::optional<std::uint64_t> seed);

}  // namespace wmlr
