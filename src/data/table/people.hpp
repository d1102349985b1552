// Whose each complete row of a table is, in the order of its design's rows.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/table/row_scan.hpp"

namespace wmlr {

// See SiteTable::people(). `person` is the name of a kept column, or empty.
std::vector<std::uint32_t> people_of(const RawTable& table, const RowScan& scan,
                                     const std::string& person);

// How many people have each of a categorical column's levels, which are in byte order.
std::vector<std::size_t> count_people(const RawTable& table, const RowScan& scan,
                                      std::size_t column, std::span<const std::string> levels,
                                      std::span<const std::uint32_t> people);

}  // namespace wmlr
