#include "passes/curvature.hpp"

#include <algorithm>
#include <functional>

#include "kernels/linear.hpp"

namespace wmlr {
namespace {

// A row this unlikely to be of the class changes no digit of its standard errors.
constexpr double kNegligibleCurvature = 1e-13;

}  // namespace

ObservedCurvature::ObservedCurvature(const Query& query, const Chunk& chunk,
                                     const Classifier& classes, Workspace& workspace)
    : chunk_(chunk),
      classes_(classes),
      scores_(workspace.sheet(1 + query.own_parameters(), chunk.capacity())),
      curvature_(workspace.sheet(triangle(scores_.lines), chunk.capacity())),
      mass_(workspace.take(chunk.capacity())),
      lanes_(workspace.take(chunk.shape().term_width() * kMaxLanes)),
      negative_part_(workspace.take(triangle(chunk.shape().term_width()))) {}

void ObservedCurvature::add(std::size_t j, GramPanel& panel, double* sums) {
  const std::size_t count = chunk_.rows().count;
  const std::size_t width = chunk_.shape().term_width();
  classes_.kernel().differentiate(classes_.rows_of(j), scores_, curvature_);
  multiply(chunk_.weights(), classes_.row_posterior()[j], count, mass_);

  for (std::size_t a = 1; a < scores_.lines; ++a) {
    double* row = sums + triangle(width + a - 1);
    const Sheet cross = curvature_.part(triangle(a), 1);
    multiply(mass_, cross[0], count, cross[0]);
    MomentSums moments(1, width, lanes_);
    moments.add(chunk_.terms(), cross);
    moments.add_to(row);
    for (std::size_t b = 1; b <= a; ++b) {
      row[width + b - 1] += dot(mass_, curvature_[triangle(a) + b], count);
    }
  }

  // A panel takes roots of its weights, so the rows that curve the other way are summed apart.
  const double negligible =
      kNegligibleCurvature * *std::max_element(chunk_.weights(), chunk_.weights() + count);
  multiply(mass_, curvature_[0], count, mass_);
  panel.add_rows(chunk_.terms(), mass_, negligible, sums);
  if (*std::min_element(mass_, mass_ + count) < -negligible) {
    combine(-1, mass_, 0, mass_, count, mass_);
    std::fill_n(negative_part_, triangle(width), 0.0);
    panel.add_rows(chunk_.terms(), mass_, negligible, negative_part_);
    std::transform(sums, sums + triangle(width), negative_part_, sums, std::minus());
  }
}

}  // namespace wmlr
