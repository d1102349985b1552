// Whose each row of a table is.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/table/row_scan.hpp"

namespace wmlr {

// See SiteTable::people(). They are in the order of the design's rows. `person` is the name of a
// kept column, or empty.
std::vector<std::uint32_t> people_of(const RawTable& table, const RowScan& scan,
                                     const std::string& person);

// How many people have each of a categorical column's levels, which are in byte order.
std::vector<std::size_t> count_people(const RawTable& table, const RowScan& scan,
                                      std::size_t column, std::span<const std::string> levels,
                                      std::span<const std::uint32_t> people);

// Of every one of a source's rows, by a column of labels. With no name, each row is one person's.
std::vector<std::uint32_t> read_people(const Source& source, const std::string& person,
                                       std::size_t rows, const ReadOptions& options);

// See SiteTable::people_in_dropped_rows().
std::vector<std::size_t> people_in_dropped_rows(const RawTable& table, const RowScan& scan,
                                                const Plan& plan, const std::string& person);

}  // namespace wmlr
