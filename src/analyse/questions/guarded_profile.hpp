// A site's part in a pooled profile, under the policy and in the exchanges of a GuardedSite.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyse/questions/guarded_columns.hpp"
#include "analyse/questions/profile_evidence.hpp"
#include "engine/sites/guarded_site.hpp"

namespace wmlr {

// It throws as a GuardedSite does.
class GuardedProfile {
 public:
  // `names` are those of `wmlr profile`. The source must outlive it.
  GuardedProfile(SitePolicy policy, std::size_t threads, const Source& source,
                 Specification specification, const std::vector<std::string>& names);

  // It lacks the levels that few of this site's people have.
  std::vector<ProfiledColumn> description() const;

  // The model must have the specification, and a GuardedSite must have built its schema.
  void classify(const Model& model);

  // A request is that of a ProfileSession.
  std::vector<double> margins(std::string_view request) const;
  GuardedReply reply(std::string_view text, std::span<const double> signs) const;

 private:
  GuardedReply overlap(bool errors) const;
  GuardedColumns as_terms(const std::vector<ProfiledColumn>& request, bool squared) const;
  Matrix log_odds_in(const ChancesRequest& request) const;
  std::vector<ProfileEvidence> examine(const std::vector<ProfiledColumn>& request) const;
  Limit own_limit() const;
  Limit strictest_limit() const;  // The site's own, or the roster's.

  SitePolicy policy_;
  ReadOptions reading_;
  const Source& source_;
  Specification specification_;
  std::vector<PlainColumn> columns_;
  mutable std::vector<PlainColumn> joint_columns_;  // Once they are asked for jointly.
  std::vector<std::uint32_t> person_of_;
  Model model_;
  std::optional<ClassedRows> rows_;
  std::vector<std::string> summed_by_group_;  // The model's columns, if it has groups.
};

}  // namespace wmlr
