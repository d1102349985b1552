#include "estimate/session/two_parts.hpp"

#include <cmath>

namespace wmlr {

std::optional<double> point_at_edge(const Specification& specification) {
  const std::optional<double> point = specification.point_mass;
  return point && family_of(specification).is_at_edge(*point) ? point : std::nullopt;
}

void centre_second_part(const Specification& specification, const Terms& terms, Totals& totals) {
  if (point_at_edge(specification)) {
    const double offset =
        terms.offset ? totals.centre[Dimensions::of(terms).first_extra() + *terms.offset] : 0;
    totals.centre.back() = (totals.centre.back() + offset) / (1 - totals.values.at_point) - offset;
  }
}

void widen_second_part(const Specification& specification, const Totals& totals, Matrix& moments) {
  if (point_at_edge(specification)) {
    const double factor = 1 / std::sqrt(1 - totals.values.at_point);
    moments.bottomRows(1) *= factor;
    moments.rightCols(1) *= factor;
  }
}

}  // namespace wmlr
