#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/atomic_file.hpp"
#include "wmlr/data.hpp"

namespace wmlr::cli {

// Numbers read back exactly, and what is missing or not finite is an empty cell. Text stays text
// in a spreadsheet.
void write_csv(const Table& table, AtomicFile& file, std::size_t threads = 0);

// Indices from 0, written as the numbers 1 to k.
Labels numbered_from_one(std::vector<std::int32_t> indices, std::size_t k);

}  // namespace wmlr::cli
