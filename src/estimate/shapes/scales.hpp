// The ends between which a response may be a share or a bounded score. Near an end such a response
// is squeezed, so its curve, spread and skew all change together, which no law on the whole line
// can follow.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "estimate/optimize/problem.hpp"

namespace wmlr::shapes {

// A share or a percentage shows in the moments. Any other ends take a round for a histogram, which
// other organisations' sites do not give.
class ScaleFinder {
 public:
  // The problem must outlive this.
  ScaleFinder(const Problem& problem, const Specification& specification);

  const std::optional<Query>& query() const { return query_; }  // It has none once done.
  void accept(std::span<const double> sums);

  // Once done, and given any limits. A guess from the moments may prove not to hold every row.
  std::vector<Interval> scales(const Measurement& measurement) const;

 private:
  double deviations_to(Tail side, double rows) const;
  double end_of_scale(Tail side, bool heaped) const;

  const Problem& problem_;
  bool may_be_bounded_;
  double mean_;
  double deviation_;
  std::optional<Query> query_;
  std::vector<double> histogram_;  // In rows of evidence.
};

}  // namespace wmlr::shapes
