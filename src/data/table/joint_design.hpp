// The designs of a model with several responses: see model/formula/responses.hpp.
#pragma once

#include <span>
#include <vector>

#include "base/design.hpp"
#include "data/table/build_design.hpp"

namespace wmlr {

// A design for each response, over the same rows. A response is NaN in a row that lacks it, and one
// that belongs to the group is NaN in all its rows but the first that has it.
std::vector<Design> build_response_designs(const RawTable& table, const RowScan& scan,
                                           const Layout& layout, const GroupOrder& order,
                                           const ReadOptions& options);

// Throws InputError if a response that each row counts is only ever repeated within a group.
void refuse_repeated_responses(std::span<const Design> responses, const Layout& layout,
                               const std::string& site);

// The one design that a site holds. A part is 0 throughout in a row that lacks its response.
Design side_by_side(std::span<const Design> responses, const Layout& layout);

// The reverse of that.
std::vector<Design> taken_apart(const Design& joint, const Layout& layout);

}  // namespace wmlr
