// What a site's operator allows, and the objections that need no sum.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/cell_error.hpp"
#include "data/io/read_options.hpp"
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

  // By column. If a roster declares any, they leave in place of the site's own.
  std::map<std::string, std::vector<std::string>> declared_levels = {};

  std::size_t min_pooled_people() const { return pool ? pool->limit().people : 0; }

  // Without masks there are no margins.
  std::vector<double> margins(std::span<const Support> supports) const;

  // By a limit on the site's own people, and by the signs of those margins, which it takes off the
  // front.
  Judgement judge(const Support& support, Limit own, std::span<const double>& signs) const;
  std::vector<Judgement> judge(std::span<const Support> supports, Limit own,
                               std::span<const double>& signs) const;
};

// A site gathers all that it can before it refuses, so that all can be mended at once.
struct Objections {
  // Each names only limits and what the coordinator itself has named, so it may leave the site.
  std::vector<std::string> causes = {};
  std::vector<std::string> details = {};  // For the operator alone.

  void add(std::string cause, std::string detail = {});
  void refuse_if_any() const;  // It throws a CellError if there are details.
};

class PolicyRefusal : public InputError {
 public:
  using InputError::InputError;
};

// The readers' messages are written for the owner of the rows, and may tell of any of them.
auto touching_rows(const auto& step) {
  try {
    return step();
  } catch (const PolicyRefusal&) {
    throw;
  } catch (const Error& error) {
    throw CellError("its data does not suit the fit; its operator sees why: ", error.marked(), "");
  }
}

Objections objections_to_plan(const SitePolicy& policy, const Plan& plan,
                              const std::vector<std::string>& header);

void rename_columns(const SitePolicy& policy, std::vector<std::string>& header);

// They give the columns the study's names, and refuse a plan before any row is read.
ReadOptions reading_under(const SitePolicy& policy, std::shared_ptr<const Plan> plan,
                          std::size_t threads);

// The levels of a column that may leave, in byte order: those that the roster declares, or else
// those that `least` people have.
std::vector<std::string> levels_to_name(const SitePolicy& policy, const std::string& column,
                                        std::span<const std::string> levels,
                                        std::span<const std::size_t> people, std::size_t least,
                                        Objections& objections);

// "'ward' has a level with fewer than 5 people", or "'sex' by 'ward' has a cell with ...".
std::string small_cell_objection(std::vector<std::string> variables, std::size_t people);

// " in a level of 'ward'", or " in a cell of 'sex' by 'ward'".
std::string in_cell_of(const std::vector<std::string>& variables);

// Why a sum that fails the limit is withheld. It names variables, but no level, class or value.
std::string reason_to_withhold(const Support& support, std::size_t people);

}  // namespace wmlr
