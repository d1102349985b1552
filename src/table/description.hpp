#pragma once

#include "design/terms.hpp"
#include "table/survey.hpp"

namespace wmlr {

// What a site says about a table that it has surveyed for a fit.
Description describe(const RawTable& table, const Plan& plan, const Survey& survey);

}  // namespace wmlr
