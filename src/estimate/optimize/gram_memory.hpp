// EM's Gram matrices from an earlier round. They set the length of a step and not the point where
// it is 0, so near where they were measured a round of gradients alone does as well.
#pragma once

#include <span>
#include <vector>

#include "engine/passes/query.hpp"

namespace wmlr {

class GramMemory {
 public:
  bool empty() const { return kept_.empty(); }
  void forget() { kept_.clear(); }

  // From the reply to a kStatistics query.
  void keep(std::span<const double> sums) { kept_.assign(sums.begin(), sums.end()); }

  // The reply to that query, given the reply to its kGradient twin. Each class's matrix is scaled
  // to the weight that the class has now.
  std::vector<double> completed(const Query& query, const Dimensions& dimensions,
                                std::span<const double> gradients) const;

 private:
  std::vector<double> kept_;
};

}  // namespace wmlr
