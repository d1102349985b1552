// The fits of which other organisations' sites have withheld sums. The search goes on without them,
// and then asks whether the pooled rows might have chosen one, as a RangeOfK does for one shape.
#pragma once

#include <vector>

#include "estimate/search/range.hpp"
#include "estimate/shapes/standings.hpp"

namespace wmlr::shapes {

class WithheldFits {
 public:
  // A trial's first start is a known fit, so it has said enough if any of its starts finished.
  void note_trial(const Specification& shape, RefusedFit fit, bool finished);

  // A search takes the place of all that was noted of its shape.
  void note_search(const Specification& shape, const std::vector<RefusedFit>& fits);

  // Throws WithheldError if one had come close to the leader. So it does if too little is known of
  // a trial with no more classes than the leader, or of a search with at most one more.
  void require_none_might_win(const Standing& leader, const Specification& written) const;

 private:
  struct Entry {
    Specification shape;
    RefusedFit fit;
    bool is_search;
  };
  std::vector<Entry> entries_;
};

}  // namespace wmlr::shapes
