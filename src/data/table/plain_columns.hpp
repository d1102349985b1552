// Whole columns of a source, typed by the rules for a formula's variables.
#pragma once

#include <string>
#include <vector>

#include "data/io/read_options.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

struct PlainColumn {
  std::string name;
  bool categorical = false;              // Asked for, or else found.
  std::vector<double> values = {};       // Per row of the source: a number, a level's place or NaN.
  std::vector<std::string> levels = {};  // In order of first appearance.
  bool dates = false;                    // Its numbers are days since 1970.
};

// Fills the columns, whose names must differ.
void read_plain_columns(const Source& source, const ReadOptions& options,
                        std::vector<PlainColumn>& columns);

}  // namespace wmlr
