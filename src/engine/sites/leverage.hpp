// Whether some combination of the columns is nearly all one person's, as the difference of two
// columns is if they differ in one row. Their covariances would then give that person's whole row.
//
// Let G = Σ weight × a aᵀ over everyone, where a is 1, the terms and the response, and let A be the
// same over one person. That person's leverage is their largest share of fᵀ G f over all forms f.
// It is at most 0.9 if the margin 0.9 G − A is positive definite. This is a margin of limits.hpp
// with matrices for numbers, so under masks the sites can add theirs and judge the total blind.
//
// Other sites' rows only lower a leverage. So A need hold only the lone people, who fail at their
// own site, and one margin serves all of a site's: it asks that together they stay under 0.9.
#pragma once

#include <span>
#include <vector>

#include "engine/sites/census.hpp"
#include "engine/sites/limits.hpp"

namespace wmlr {

class Leverage {
 public:
  // Its columns are those of Census::multiplied.
  Leverage(const Portion& portion, const Census& census);

  // A row of each lone person.
  const std::vector<std::size_t>& lone_rows() const { return lone_rows_; }

  // The margin at this site alone: the diagonal entry of each column.
  std::vector<double> own_diagonal() const;

  // For each column, Σ weight × (1, x, x²). Where it can, it leaves out the lone people. The totals
  // give the sites one centre and scale, which need only be near the true ones.
  const std::vector<double>& outline() const { return outline_; }

  // This site's part of each slot's margin, as whole matrices on the scale of the total outline.
  std::vector<double> margins(std::span<const double> outline, const Pool& pool) const;

 private:
  std::vector<std::size_t> lone_rows_;
  std::vector<double> outline_;

  // About this site's own means.
  std::vector<double> centre_;
  std::vector<double> of_everyone_;
  std::vector<double> of_lone_;
};

}  // namespace wmlr
