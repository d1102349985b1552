// A site whose coordinator is in another organisation, so nothing that it is asked is trusted.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "federation/site.hpp"
#include "table/site_table.hpp"

namespace wmlr {

struct SitePolicy {
  std::vector<std::string> columns;  // All that a fit may use, in any role.
  std::size_t min_rows = 0;
  std::size_t min_level_rows = 0;  // Also of the rows that any term sets apart.
  double max_terms_per_row = 0;
  bool group_digests = false;  // Whether group labels may leave, to be compared with other sites'.
};

// The steps come in order. Each throws InputError if the policy refuses it or it is malformed.
class GuardedSite {
 public:
  GuardedSite(SitePolicy policy, std::size_t threads);

  // Forgets any earlier rows. The table is valid until the next step.
  const SiteTable& read(const Source& source, const Specification& specification);

  // The design is mapped, so it needs no memory between rounds: from a converted source, or else
  // from `scratch`, which is unlinked at once so that no copy of the rows outlives the process.
  void build(const Schema& schema, const std::string& scratch);

  std::vector<double> reply(std::span<const double> encoded_request);

 private:
  SitePolicy policy_;
  Workers workers_;
  Specification specification_;
  bool converted_ = false;
  std::optional<SiteTable> table_;
  std::optional<Site> site_;
};

}  // namespace wmlr
