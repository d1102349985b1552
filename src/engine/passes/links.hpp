// The sums of a score test that two responses are independent within a class.
//
// Were the two linear predictors of a unit shifted by random amounts with covariance ψ, the
// gradient of its log-likelihood at ψ = 0 would be t = Σ_j w_j s_aj s_bj, where s is a response's
// gradient in η. Let v be the unit's gradient in the model's parameters, and then t for each pair
// of responses by pair_index. The reply is Σ weight × v, and then the triangle of Σ weight × v vᵀ
// for the model's own draws, and the same for the data. The model cannot draw a censored response,
// so with one the data stands in for the draws. The parts are those of a joint kGradient.
//
// Its settings are whether the triangles have the weights squared, as a survey needs, and whether
// it is guarded. Only a guarded query's sums may leave a site. It has no triangle of the data,
// whose fourth powers are often one person's, and it draws the other responses given the censored.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/passes/pass.hpp"

namespace wmlr {

struct LinksLayout {
  std::size_t gradients;  // Of all the classes.
  std::size_t width;      // Of v.
  bool survey;
  bool guarded;

  explicit LinksLayout(const Query& query);

  std::size_t of_model() const { return width; }
  std::size_t of_data() const { return of_model() + triangle(width); }
  std::size_t size() const { return of_data() + (guarded ? 0 : triangle(width)); }
};

// For a guarded query, what each unit of a block adds to the reply, by line and then by unit. The
// lines are each entry of v, each one's variance, and then, by pair_index, the size of the
// covariances between two classes' gradients in η.
std::vector<std::vector<double>> links_by_unit(const Query& query, const Block& block);

Disclosure disclosure_of_links(const Query& query, const Dimensions& dimensions);

extern const Pass kLinksPass;

}  // namespace wmlr
