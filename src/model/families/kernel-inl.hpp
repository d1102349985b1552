// A family's vector loops, from the formulas for one row. Highway includes this once per
// instruction set.
#if defined(WMLR_FAMILIES_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WMLR_FAMILIES_KERNEL_INL
#undef WMLR_FAMILIES_KERNEL_INL
#else
#define WMLR_FAMILIES_KERNEL_INL
#endif

#include <array>
#include <type_traits>
#include <utility>

#include "base/kernels/vector-inl.hpp"
#include "model/families/family.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// In η, and then in each of the class's own parameters.
template <std::size_t Own>
struct RowTerms {
  static constexpr std::size_t kOwn = Own;

  Vec log_density;
  std::array<Vec, 1 + Own> gradient;
  std::array<Vec, 1 + Own> information;          // Above 0. It sets the length of a step.
  std::array<Vec, triangle(1 + Own)> curvature;  // −∂² log f, as a lower triangle.
};

// The link of an own parameter at the vector of rows from i.
HWY_INLINE Vec own_link(const ClassRows& rows, std::size_t a, std::size_t i) {
  const Vec of_class = splat(rows.parameters[a]);
  return rows.shifts[a] == nullptr ? of_class : of_class + load(rows.shifts[a] + i);
}

HWY_INLINE Vec log_sigma(const ClassRows& rows, std::size_t i) { return own_link(rows, 0, i); }

// For a law with a σ that prepares its shapes as single numbers. Where they vary by row, each lane
// of a vector needs a law of its own.
template <typename Law>
struct RowByRow {
  using Terms = decltype(std::declval<Law>().at(0));
  const ClassRows& rows;

  HWY_NOINLINE Terms at(std::size_t i) const {
    std::array<double, Terms::kOwn> parameters{rows.parameters[0]};
    ClassRows of_lane = rows;
    of_lane.parameters = parameters.data();
    Terms all{};
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      for (std::size_t a = 1; a < parameters.size(); ++a) {
        parameters[a] = rows.own_link(a, i + lane);
      }
      const Terms one = Law{of_lane}.at(i);
      const auto earlier = hn::FirstN(Tag(), lane);
      all.log_density = hn::IfThenElse(earlier, all.log_density, one.log_density);
      for (std::size_t a = 0; a < all.gradient.size(); ++a) {
        all.gradient[a] = hn::IfThenElse(earlier, all.gradient[a], one.gradient[a]);
        all.information[a] = hn::IfThenElse(earlier, all.information[a], one.information[a]);
      }
      for (std::size_t a = 0; a < all.curvature.size(); ++a) {
        all.curvature[a] = hn::IfThenElse(earlier, all.curvature[a], one.curvature[a]);
      }
    }
    return all;
  }
};

// A Law is made from a class's rows, and its at(i) gives the RowTerms of the vector of rows from i.
// Each loop inlines it, so that the compiler drops the terms which that loop does not use. Where a
// shape has a formula, the law `Varying` takes its place, so that other fits lose no speed.
template <typename Law, typename Varying = Law>
class KernelOf final : public FamilyKernel {
  static bool defers(const ClassRows& rows) {
    return !std::is_same_v<Law, Varying> && rows.shapes_vary;
  }

 public:
  void add_log_density(const ClassRows& rows, const double* base, double* out) const override {
    if (defers(rows)) {
      return KernelOf<Varying>::instance().add_log_density(rows, base, out);
    }
    const Law law{rows};
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      store(load(base + i) + law.at(i).log_density, out + i);
    }
  }

  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override {
    if (defers(rows)) {
      return KernelOf<Varying>::instance().weigh_gradients(rows, weights, posterior, loading,
                                                           information, sums);
    }
    const Law law{rows};
    constexpr std::size_t kOwn = decltype(law.at(0))::kOwn;
    std::array<Vec, GradientSums::size(kOwn)> totals;
    totals.fill(splat(0));
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      const auto terms = law.at(i);
      const Vec mass = load(weights + i) * load(posterior + i);
      store(mass * terms.gradient[0], loading + i);
      store(mass * terms.information[0], information + i);
      totals[GradientSums::kMass] += mass;
      WMLR_UNROLL
      for (std::size_t a = 0; a <= kOwn; ++a) {
        totals[GradientSums::kInformation + a] += mass * terms.information[a];
      }
      WMLR_UNROLL
      for (std::size_t a = 1; a <= kOwn; ++a) {
        totals[GradientSums::gradients(kOwn) + a - 1] += mass * terms.gradient[a];
      }
    }
    for (const Vec lanes : totals) {
      *sums++ += total(lanes);
    }
  }

  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override {
    if (defers(rows)) {
      return KernelOf<Varying>::instance().differentiate(rows, gradients, curvature);
    }
    const Law law{rows};
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      const auto terms = law.at(i);
      for (std::size_t a = 0; a < terms.gradient.size(); ++a) {
        store(terms.gradient[a], gradients[a] + i);
      }
      for (std::size_t a = 0; a < terms.curvature.size(); ++a) {
        store(terms.curvature[a], curvature[a] + i);
      }
    }
  }

  static const FamilyKernel& instance() {
    static const KernelOf kernel;
    return kernel;
  }
};

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
