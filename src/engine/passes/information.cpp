// The observed information, as a triangle over each class's u_j in turn
// (engine/passes/unit_gradients.hpp). By Louis (1982) it is the information were the classes known,
// less the variance of the gradient given the data, which engine/passes/overlap.hpp sums.
#include <algorithm>

#include "base/kernels/linear.hpp"
#include "engine/passes/overlap.hpp"
#include "engine/passes/pass.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {
namespace {

// A unit with a lower probability changes no digit of a standard error.
constexpr double kNegligibleShare = 1e-12;

class InformationPass {
 public:
  InformationPass(const Query& query, const Block& block, Workspace& workspace, double* sums)
      : query_(query),
        width_(gradient_width(query, block.dimensions)),
        sums_(sums),
        chunk_(block, Chunk::Length::kLong, workspace),
        classes_(query, chunk_, workspace),
        derivatives_(query, chunk_, workspace),
        coupling_(query, chunk_, Curvature::kObserved, workspace),
        overlap_(query, block, workspace),
        panel_(width_, workspace, block.sparse),
        mass_(workspace.take(chunk_.capacity())),
        lanes_(workspace.take(width_ * kMaxLanes)),
        part_(workspace.take(triangle(width_))) {}

  void run() {
    while (chunk_.advance()) {
      classes_.classify();
      derivatives_.find(classes_);
      for (std::size_t j = 0; j < query_.k; ++j) {
        add_curvature(j);
        for (std::size_t l = 0; l < j; ++l) {
          subtract_overlap(j, l);
          add_prior_curvature(j, l);
        }
      }
    }
  }

 private:
  // The row's entries, up to the diagonal.
  double* row(std::size_t index) const { return sums_ + triangle(index); }

  // Adds sign × a triangle that `fill` sums, on the diagonal from `first` on.
  template <typename Fill>
  void add_triangle(double sign, std::size_t first, std::size_t size, const Fill& fill) {
    std::fill_n(part_, triangle(size), 0.0);
    fill();
    place(sign, first, size);
  }

  // The same for the triangle that part_ already holds.
  void place(double sign, std::size_t first, std::size_t size) {
    for (std::size_t a = 0; a < size; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        row(first + a)[first + b] += sign * part_[triangle(a) + b];
      }
    }
  }

  // Σ w_j × −∂² log f_j
  void add_curvature(std::size_t j) {
    const Rows& terms = chunk_.terms();
    const std::size_t first = j * width_;
    const Sheet curvature = derivatives_.curvature(j);
    multiply(chunk_.weights(), classes_.row_posterior()[j], terms.count, mass_);
    for (std::size_t a = 1; a < derivatives_.gradients(j).lines; ++a) {
      double* entries = row(first + terms.columns + a) + first;
      const Sheet cross = curvature.part(triangle(a), 1);
      multiply(mass_, cross[0], terms.count, cross[0]);
      MomentSums moments(1, terms.width(), lanes_);
      moments.add(terms, cross);
      moments.add_to(entries);
      for (std::size_t b = 1; b <= a; ++b) {
        entries[terms.columns + b] += dot(mass_, curvature[triangle(a) + b], terms.count);
      }
    }
    add_triangle(1, first, terms.width(), [&] { coupling_.subtract(classes_, j, part_); });
    // A panel takes roots of its weights, so the rows that curve the other way are summed apart.
    const double negligible = kNegligibleShare * chunk_.least_weight();
    multiply(mass_, curvature[0], terms.count, mass_);
    for (const double sign : {1, -1}) {
      if (*std::max_element(mass_, mass_ + terms.count) > negligible) {
        add_triangle(sign, first, terms.width(),
                     [&] { panel_.add_rows(terms, mass_, negligible, part_); });
      }
      combine(-1, mass_, 0, mass_, terms.count, mass_);
    }
  }

  void subtract_overlap(std::size_t j, std::size_t l) {
    const Sheet w = classes_.posterior();
    const auto doubt = [&](std::size_t unit) {
      const std::size_t row = chunk_.first_row() + chunk_.rows_of(unit).first;
      return query_.leaves_out_overlap(pair_index(j, l), row) ? 0 : w[j][unit] * w[l][unit];
    };
    if (!query_.without_any_overlap) {
      overlap_.add(chunk_, derivatives_, j, l, doubt, kNegligibleShare, -1, sums_);
    }
  }

  // diag π − π πᵀ = Σ_{j>l} π_j π_l (e_j − e_l)(e_j − e_l)ᵀ, times c cᵀ.
  void add_prior_curvature(std::size_t j, std::size_t l) {
    const Rows& c = chunk_.covariates();
    const std::size_t of_j = (j + 1) * width_ - c.width();
    const std::size_t of_l = (l + 1) * width_ - c.width();
    multiply(classes_.prior()[j], classes_.prior()[l], c.count, mass_);
    multiply(mass_, chunk_.unit_weights(), c.count, mass_);
    add_triangle(1, of_j, c.width(), [&] { panel_.add_rows(c, mass_, 0, part_); });
    place(1, of_l, c.width());
    for (std::size_t a = 0; a < c.width(); ++a) {
      for (std::size_t b = 0; b < c.width(); ++b) {
        row(of_j + a)[of_l + b] -= part_[triangle(std::max(a, b)) + std::min(a, b)];
      }
    }
  }

  const Query& query_;
  std::size_t width_;
  double* sums_;
  Chunk chunk_;
  Classifier classes_;
  RowDerivatives derivatives_;
  Coupling coupling_;
  Overlap overlap_;
  GramPanel panel_;
  double* mass_;
  double* lanes_;
  double* part_;
};

}  // namespace

const Pass kInformationPass = {
    mixture_lists,
    [](const Query& query, const Dimensions& dimensions) {
      return triangle(query.k * gradient_width(query, dimensions));
    },
    [](const Query& query, const Block& block, Workspace& workspace, double* sums) {
      InformationPass(query, block, workspace, sums).run();
    },
    [](const Query& query, const Dimensions& dimensions) {
      Disclosure disclosure = disclosure_of_classes(query, Moments::kSecond);
      add_overlaps(query, {0, reply_size(query, dimensions)}, disclosure);
      return disclosure;
    }};

}  // namespace wmlr
