// The columns of a joint profile as the terms of a regression, at one site. The site's own people
// must meet the limits of such a regression on its levels, cells and leverage.
//
// A row is c: 1, and then each number less its origin, or each level but the first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyse/questions/profile_request.hpp"
#include "analyse/questions/profiles.hpp"
#include "engine/sites/guarded_site.hpp"

namespace wmlr {

// Each row has its unit's values, or none if the unit lacks any.
std::vector<PlainColumn> of_complete_units(std::vector<PlainColumn> columns,
                                           const ClassedRows& rows);

struct ProfiledRows {
  const ClassedRows& classed;
  const ClassWeights& weights;  // Those of the profile, so that the two sum the same people.
  std::span<const std::uint32_t> person_of;
  std::vector<std::string> real;  // As in CsvFormat.
};

std::size_t terms_width(std::span<const ProfiledColumn> asked);  // Of c.
std::size_t products_reply_size(std::span<const ProfiledColumn> asked);

class GuardedColumns {
 public:
  // With `squared`, each row's weight is multiplied by its unit's. It throws as a GuardedSite does.
  GuardedColumns(std::span<const ProfiledColumn> asked, std::span<const PlainColumn> columns,
                 const ProfiledRows& rows, std::size_t people, bool squared);

  // The triangle of products over c and then 0, which is also judged here alone.
  GuardedReply products();

  // The triangle of Σ (π ⊗ c)(π ⊗ c)ᵀ, where π has the chances of the classes at some log odds.
  // Those have a column for each class. It is sent whole or not at all, and under masks it is
  // judged on the totals, beside the site's `own` limit.
  std::vector<double> margins_of_chances(const Matrix& log_odds, const SitePolicy& policy);
  GuardedReply products_by_chances(const Matrix& log_odds, const SitePolicy& policy, Limit own,
                                   std::span<const double> signs);

 private:
  Matrix chances_at(const Matrix& log_odds) const;
  bool is_at_every_site(const Support& support) const;

  std::size_t people_;
  Matrix terms_;  // The rows that have a weight.
  Vector weights_;
  Request request_;
  std::vector<std::string> factors_;  // The categorical variables.
  std::optional<GuardedSite> site_;
};

}  // namespace wmlr
