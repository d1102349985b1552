// A design kept on disk, for a site that starts a new process for each round.
#pragma once

#include <string>

#include "base/design.hpp"

namespace wmlr {

// With its weights and groups. It replaces the file in one step.
void save_design(const Design& design, const std::string& path);

// The tiles are mapped read-only. Throws InputError if the file is missing, foreign or damaged.
Design map_design(const std::string& path);

}  // namespace wmlr
