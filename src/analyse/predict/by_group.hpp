#pragma once

#include "wmlr/predict.hpp"

namespace wmlr {

// One entry for each group. With `labelled`, the first kept column holds the groups' labels, and a
// row without one stands alone; otherwise all rows are one group. Throws InputError if a kept
// column varies within a group.
Prediction gather_groups(Prediction rows, bool labelled);

}  // namespace wmlr
