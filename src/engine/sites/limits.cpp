#include "engine/sites/limits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// More sites share these margins. Those that share one add their largest amounts, which errs on
// the side of withholding.
constexpr std::size_t kMostSlots = 16;

// So that exactly five people pass despite rounding, and only an empty sum has a margin of 0.
constexpr double kLeeway = 1 - 1e-9;

// The blinding factor is under 2^64, and their product must suit fixed_point.hpp.
constexpr double kLargestAmount = 0x1p140;

// An amount that is not a number counts as the largest.
double capped(double amount) { return amount < kLargestAmount ? amount : kLargestAmount; }

}  // namespace

double Limit::multiple_for(const Support& support) const {
  return kLeeway *
         static_cast<double>(support.counts_people() ? people : std::min<std::size_t>(people, 2));
}

Judgement Limit::judge(const Support& support) const {
  if (support.total == 0) {
    return Judgement::kEmpty;
  }
  const bool passes = people <= 1 || support.total >= multiple_for(support) * support.largest;
  return passes ? Judgement::kPasses : Judgement::kFailsHere;
}

Pool::Pool(Limit limit, std::size_t sites, std::size_t place)
    : limit_(limit),
      sites_(sites),
      slots_(std::clamp<std::size_t>(sites, 1, kMostSlots)),
      slot_(place % slots_) {}

void Pool::add_margins(const Support& support, std::vector<double>& margins) const {
  const double total = capped(support.total);
  const double share = support.largest / support.total;  // Not a number if either overflowed.
  const double largest = support.total == 0 ? 0 : total * (std::isnan(share) ? 1 : share);
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    margins.push_back(total - (slot == slot_ ? limit_.multiple_for(support) * largest : 0));
  }
}

Judgement Pool::judge(std::span<const double>& signs) const {
  if (signs.size() < slots_) {
    throw InputError("the message is malformed");
  }
  const std::span own = std::exchange(signs, signs.subspan(slots_)).first(slots_);
  if (own[slot_] < 0) {
    return Judgement::kFailsHere;
  }
  const auto [least, most] = std::ranges::minmax(own);
  return least < 0 ? Judgement::kFails : most > 0 ? Judgement::kPasses : Judgement::kEmpty;
}

}  // namespace wmlr
