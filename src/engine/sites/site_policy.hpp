// What a site's operator allows, and the objections that need no sum.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/sites/limits.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

struct SitePolicy {
  std::vector<std::string> columns;  // All that a fit may use, in any role.
  std::map<std::string, std::string> new_names =
      {};  // By the file's names. Fits know only the new.
  std::string person =
      {};  // The column that says whose each row is. Without it, groups are people.

  // These three count the site's own people.
  std::size_t min_people = 0;
  std::size_t min_cell_people = 0;  // In any level or cell.
  std::size_t min_sum_people = 0;   // Behind any sum.

  double max_terms_per_person = 0;
  bool group_digests = false;  // Whether group labels may leave, to be compared with other sites'.
  std::optional<Pool> pool = {};  // Under masks, where the sums must also suit fixed_point.hpp.
};

// Each names only limits and what the coordinator itself has named, so it may leave the site.
using Objections = std::vector<std::string>;

class PolicyRefusal : public InputError {
 public:
  using InputError::InputError;
};

std::string refusal_for(const Objections& objections);
void refuse_if_any(const Objections& objections);

// A column that has another's new name, and no new name of its own, is hidden.
void rename_columns(const SitePolicy& policy, std::vector<std::string>& header);

Objections objections_to_plan(const SitePolicy& policy, const Plan& plan,
                              const std::vector<std::string>& header);

// "'ward' has a level with fewer than 5 people", or "'sex' by 'ward' has a cell with ...".
std::string small_cell_objection(std::vector<std::string> variables, std::size_t people);

// Why a sum that fails the limit is withheld. It names variables, but no level, class or value.
std::string reason_to_withhold(const Support& support, std::size_t people);

}  // namespace wmlr
