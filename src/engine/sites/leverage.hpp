// Whether some combination of the columns is nearly all one person's, as the difference of two
// columns is if they differ in one row. Their sums would then give that person's values.
//
// Let G = Σ weight × a aᵀ over some rows, and let A be the same over one person's. That person's
// leverage is their largest share of fᵀ G f over all forms f, so it depends neither on the origins
// of the columns in a nor on any linear recoding of them. It is at most h if the margin h G − A is
// positive definite. This is a margin of limits.hpp with matrices for numbers, so under masks the
// sites can add theirs and judge the total blind.
//
// The analyst gets Σ a over everyone and over each level, and the products of any two columns. So
// leverage is judged in each of these scopes:
//   over everyone, and in each level    a = (1, the terms, the response)
//   the same, for each numeric column   a = (1, x), which suits a level too small for the first
//   for each two numeric columns        a = (1, x, z, x², x z, z²)
//
// Other sites' rows only lower a leverage. So A need hold only the lone people, who fail at their
// own site, and one margin can ask that several of them together stay under h.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/sites/census.hpp"
#include "engine/sites/limits.hpp"

namespace wmlr {

// Why no sum may leave, and a row of each of this site's people who is the cause.
struct Exposure {
  std::string reason;
  std::vector<std::size_t> rows;
};

class Leverage {
 public:
  // The portion and the census must outlive it. `cells` is People::in_cells().
  Leverage(const Portion& portion, const Census& census, std::span<const Support> cells);

  // Judged on this site's rows alone.
  const std::optional<Exposure>& own_exposure();

  // For each column of Census::multiplied, Σ weight × (1, x, x²), without the lone people where it
  // can. The totals give the sites one centre and scale, which need only be near the true ones.
  std::vector<double> moments() const;

  // The people in each cell of the terms. The totals say which scopes there are.
  const std::vector<double>& counts() const { return counts_; }

  // An outline is the totals of the moments and then of the counts. These give the width of each
  // margin, this site's part of each as a whole matrix, and what follows from the signs of their
  // least eigenvalues.
  std::vector<std::size_t> widths(std::span<const double> outline, const Pool& pool) const;
  std::vector<double> margins(std::span<const double> outline, const Pool& pool) const;
  std::optional<Exposure> judge(std::span<const double> outline, const Pool& pool,
                                std::span<const double> signs) const;

 private:
  class Scopes;

  const Portion& portion_;
  const Census& census_;
  std::vector<std::uint32_t> rows_;  // With each person's together.
  std::vector<double> counts_;
  std::vector<double> own_outline_;
  std::optional<std::optional<Exposure>> own_exposure_;
};

}  // namespace wmlr
