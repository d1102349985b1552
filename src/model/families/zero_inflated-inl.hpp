// Any law of counts, with an extra zero in place of a row's count with probability π. The logit of
// π follows the law's own parameters. Highway includes this once per instruction set.
//
// Let r be the probability that a row is no extra zero, given its response. If the inner law has
// the gradient g and the curvature H, this one has r g and r H − r(1 − r) g gᵀ.
#if defined(WMLR_FAMILIES_ZERO_INFLATED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WMLR_FAMILIES_ZERO_INFLATED_INL
#undef WMLR_FAMILIES_ZERO_INFLATED_INL
#else
#define WMLR_FAMILIES_ZERO_INFLATED_INL
#endif

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

template <typename Inner, bool kVaries>
struct ZeroInflatedLaw {
  const ClassRows& rows;
  Inner inner{rows};
  static constexpr std::size_t kShare = decltype(std::declval<Inner>().at(0))::kOwn + 1;
  double logit = rows.parameters[kShare - 1];
  double class_share = unlinked(Link::kLogit, logit);
  double class_log_rest = -softplus(logit);

  HWY_INLINE RowTerms<kShare> at(std::size_t i) const {
    Vec share = splat(class_share);
    Vec log_rest = splat(class_log_rest);
    if constexpr (kVaries) {
      const std::array<Vec, 2> both = chances(own_link(rows, kShare - 1, i));
      share = both[0];
      log_rest = hn::Log(Tag(), both[1]);
    }
    const auto counts = inner.at(i);
    const auto is_zero = load(rows.outcome(Outcome::kResponse, i)) == splat(0);
    const Vec as_count = bounded_exp(counts.log_density + log_rest);
    const Vec either = as_count + share;
    const Vec extra = hn::IfThenElseZero(is_zero, share / either);
    const Vec r = hn::IfThenElse(is_zero, as_count / either, splat(1));
    const Vec doubt = r * extra;
    RowTerms<kShare> terms;
    terms.log_density =
        hn::IfThenElse(is_zero, hn::Log(Tag(), either), counts.log_density + log_rest);
    WMLR_UNROLL
    for (std::size_t a = 0; a < kShare; ++a) {
      terms.gradient[a] = r * counts.gradient[a];
      terms.information[a] = r * counts.information[a];
      WMLR_UNROLL
      for (std::size_t b = 0; b <= a; ++b) {
        terms.curvature[triangle(a) + b] =
            r * counts.curvature[triangle(a) + b] - doubt * counts.gradient[a] * counts.gradient[b];
      }
      terms.curvature[triangle(kShare) + a] = doubt * counts.gradient[a];
    }
    terms.gradient[kShare] = extra - share;
    terms.information[kShare] = share * (splat(1) - share);
    terms.curvature[triangle(kShare) + kShare] = terms.information[kShare] - doubt;
    return terms;
  }
};

template <typename Law, typename Varying = Law>
const FamilyKernel& count_kernel_of(bool zero_inflated) {
  return zero_inflated
             ? KernelOf<ZeroInflatedLaw<Law, false>, ZeroInflatedLaw<Varying, true>>::instance()
             : KernelOf<Law, Varying>::instance();
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
