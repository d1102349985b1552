// Columns that are read beside a model's own, and handed on as text.
#pragma once

#include <string>
#include <vector>

#include "data/io/raw_table.hpp"
#include "wmlr/predict.hpp"

namespace wmlr {

// Adds those that are not yet wanted, to be read as they are spelt.
void want_kept_columns(const std::vector<std::string>& names, std::vector<RawColumn>& wanted);

// Throws InputError if the table lacks one.
std::vector<KeptColumn> kept_columns(const RawTable& table, const std::vector<std::string>& names);

}  // namespace wmlr
