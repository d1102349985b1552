#pragma once

#include "data/table/row_scan.hpp"
#include "model/terms.hpp"

namespace wmlr {

// What a site says about a table that it has scanned for a fit.
Description describe(const RawTable& table, const Plan& plan, const RowScan& scan);

}  // namespace wmlr
