// A site whose coordinator is in another organisation, so nothing that it is asked is trusted.
#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "federation/site.hpp"
#include "federation/small_counts.hpp"
#include "table/site_table.hpp"

namespace wmlr {

struct SitePolicy {
  std::vector<std::string> columns;  // All that a fit may use, in any role.
  std::map<std::string, std::string> new_names =
      {};  // By the file's names. Fits know only the new.
  std::size_t min_rows = 0;
  std::size_t min_level_rows = 0;  // Also of any cell, and of the rows that any term sets apart.
  std::size_t min_effective_rows = 0;  // Behind any sum.
  double max_terms_per_row = 0;
  bool group_digests = false;  // Whether group labels may leave, to be compared with other sites'.
  bool masked = false;         // If so, the sums must suit fixed_point.hpp.
};

struct GuardedReply {
  std::vector<double>
      sums;  // NaN in each query that rests on too few rows, and 0 for such a count.
  std::size_t withheld = 0;                                      // Those queries.
  double fewest_rows = std::numeric_limits<double>::infinity();  // Behind any of the others.
};

// The steps come in order. Each throws InputError if the policy refuses it or it is malformed. Any
// fault of the data is a CellError, whose without_values() is the same whatever the fault.
class GuardedSite {
 public:
  GuardedSite(SitePolicy policy, std::size_t threads);

  // Forgets any earlier rows. The table is valid until the next step.
  const SiteTable& read(const Source& source, const Specification& specification);

  // The columns that were read.
  const std::vector<std::string>& columns() const { return columns_; }

  // The design is mapped, so it needs no memory between rounds: from a converted source, or else
  // from `scratch`, which is unlinked at once so that no copy of the rows outlives the process.
  void build(const Schema& schema, const std::string& scratch);

  GuardedReply reply(std::span<const double> encoded_request);

 private:
  SitePolicy policy_;
  Workers workers_;
  Specification specification_;
  std::vector<std::string> columns_;
  bool converted_ = false;
  std::optional<SiteTable> table_;
  std::optional<Site> site_;
  SmallCounts small_counts_;
};

}  // namespace wmlr
