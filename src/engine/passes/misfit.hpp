// The sums behind the test of fit. A unit has a vector v: the model's gradients, and then features
// that respond to particular faults. Its mean m and covariance C under the model come from the
// model's own draws at the unit's x. The reply is Σ wᵖ (v − m), and the triangles of Σ wᵖ C and of
// Σ wᵖ (v − m)(v − m)ᵀ.
//
// Its settings are DrawSettings; the power p; whether it is guarded; whether the weights count
// copies; 1 over each predictor's standard deviation, which is negated for an indicator; for each
// class, weights on the centred predictors that give its line with variance 1; and the two
// predictors of each product.
//
// Only a guarded query's sums may leave a site. It has no second triangle, whose fourth powers of
// the data are often one person's. And it bounds a term smoothly, where the other cuts it off: the
// sums over a term and over its cut copy would differ by the few people beyond the cut.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/passes/block.hpp"
#include "engine/passes/query.hpp"

namespace wmlr {

// With posterior w, standard residual z, e = exp(−z²/4) and standardised term u, each feature of a
// class is w times what follows, summed over the unit's rows. All but the products are
// bounded, so that their sums are close to normal in small data.
struct MisfitLayout {
  static constexpr std::size_t kSkew = 0;        // z e
  static constexpr std::size_t kPeak = 1;        // e²
  static constexpr std::size_t kFan = 2;         // −e (mean of u² − 1)
  static constexpr std::size_t kDispersion = 3;  // −e
  static constexpr std::size_t kDependence = 4;  // How alike a group's z e are.
  static constexpr std::size_t kCurve = 5;  // The gradient in η × the square of the class's line.

  // Then each of these for every predictor in turn. Here an indicator's u is only centred.
  static constexpr std::size_t kNoise = 0;    // −e u
  static constexpr std::size_t kWeights = 1;  // (1 − prior/w) × the unit's mean of u

  // Then, for each product, the gradient in η × u u'. That of a predictor with itself is a bend.

  std::size_t predictors;
  std::size_t gradients;  // Of one class, as in sandwich.cpp.
  std::size_t k;
  std::size_t products;
  bool guarded;

  MisfitLayout(const Query& query, const Dimensions& dimensions);

  std::size_t of_class(std::size_t j, std::size_t feature) const {
    return k * gradients + j * (kCurve + 1 + 2 * predictors + products) + feature;
  }
  std::size_t of_term(std::size_t j, std::size_t feature, std::size_t predictor) const {
    return of_class(j, kCurve + 1 + feature * predictors + predictor);
  }
  std::size_t of_product(std::size_t j, std::size_t product) const {
    return of_term(j, kWeights + 1, product);
  }
  std::size_t width() const { return of_class(k, 0); }
  std::size_t of_model() const { return width(); }
  std::size_t of_data() const { return of_model() + triangle(width()); }
  std::size_t size() const { return of_data() + (guarded ? 0 : triangle(width())); }

  // Makes a feature 0 for every unit behind a guarded reply. The test on the others stays valid.
  void erase(std::size_t feature, std::span<double> sums) const;
};

// What each of a block's rows adds to the reply, by line and then by row. A unit's part is shared
// evenly among its rows. The lines are each feature's gap, each feature's variance, and then, by
// pair_index, the size of the covariance of two classes' first gradients.
std::vector<std::vector<double>> misfit_by_row(const Query& query, const Block& block);

struct Disclosure;
Disclosure disclosure_of_misfit(const Query& query, const Dimensions& dimensions);

}  // namespace wmlr
