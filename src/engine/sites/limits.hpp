// Whether sums describe enough people: at one site, or at all the sites of a roster together.
//
// A sum passes if total − multiple × largest is not negative: see support.hpp. The sites' totals
// add, but their largest amounts do not. So there is one such margin for each site's largest
// amount, and each site puts its own total into all of them. The sites learn only the signs of the
// added margins, and the analyst not even those: python/wmlr/flower/_comparisons.py blinds them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/sites/support.hpp"

namespace wmlr {

// In rising order of caution, so that the larger of two judgements holds.
enum class Judgement : std::uint8_t {
  kEmpty,
  kPasses,
  kFails,
  kFailsHere,  // The person who adds too much is at this site.
};

inline bool fails(Judgement judgement) { return judgement >= Judgement::kFails; }

struct Limit {
  std::size_t people = 0;  // The fewest that a sum may describe. With 0 or 1, every sum passes.

  double multiple_for(const Support& support) const;
  Judgement judge(const Support& support) const;
};

// A site's place among those whose sums are added under masks.
class Pool {
 public:
  Pool(Limit limit, std::size_t sites, std::size_t place);

  std::size_t sites() const { return sites_; }

  // A sum has a margin for each slot.
  std::size_t slots() const { return slots_; }
  std::size_t own_slot() const { return slot_; }
  void add_margins(const Support& support, std::vector<double>& margins) const;

  // From the signs of one sum's margins, added over the sites. It takes them off the front.
  Judgement judge(std::span<const double>& signs) const;

  const Limit& limit() const { return limit_; }

 private:
  Limit limit_;
  std::size_t sites_;
  std::size_t slots_;
  std::size_t slot_;
};

}  // namespace wmlr
