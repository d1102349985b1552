// The rows at which a curve is drawn: one column runs, and the others are held.
#pragma once

#include <string>
#include <vector>

#include "analyse/questions/result_table.hpp"

namespace wmlr {

struct CurveGrid {
  std::vector<ResultCell> positions;
  std::vector<std::vector<double>> terms;  // At each, the values of Model::terms.
  std::vector<std::string> held;           // "sex = male"
  bool has_means = false;                  // Whether other terms stay at their means.
  bool along_levels = false;
  bool has_own_ends = false;  // Neither the data nor the options gave both.
};

CurveGrid curve_grid(const Model& model, const CurveOptions& options,
                     const std::vector<Source>& sources);

}  // namespace wmlr
