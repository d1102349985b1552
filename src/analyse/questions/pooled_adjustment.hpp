// A pooled outcome that is adjusted for covariates, by BCH's least squares.
//
// A unit's BCH weights sum to 1, so that needs only each class's means, which a profile gives, and
// the products of the columns over everyone. The products less those of the classes' means are the
// products W within classes, and the covariates' slopes are γ = W_cc⁻¹ W_cz.
#pragma once

#include <cstddef>
#include <cstdint>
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

// A site's triangle over 1, each number less its origin or each level but the first, and 0. It
// meets all the limits of a regression on these columns, for so many of the site's own people.
GuardedReply guarded_products(std::span<const ProfiledColumn> asked,
                              std::span<const PlainColumn> columns, const ProfiledRows& rows,
                              std::size_t people);
std::size_t products_reply_size(std::span<const ProfiledColumn> asked);

struct Adjustment {
  Matrix shifts;      // To take from each class's mean of each line of the outcome.
  Vector explained;   // Of each line's variance within classes.
  Matrix covariance;  // What the error of γ adds to the means', for weights that count copies.
};

// The analyst's side. The first column is the outcome.
Adjustment adjustment_of(std::span<const ProfileSums> columns, std::span<const double> products,
                         const Misclassification& errors);

}  // namespace wmlr
