#include "estimate/privacy/population.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/privacy/bounded_rows.hpp"

namespace wmlr::privacy {
namespace {

// No round narrows a direction's variance by more, so that one bad draw cannot lose the people.
constexpr double kMostNarrowing = 1e-3;

// The least eigenvalue of the products must be so many times their noise.
constexpr double kClearOfNoise = 1.5;

Interval range_of_measure(const PublicTerms& terms, std::size_t place) {
  const RowLayout& at = terms.row_layout;
  const auto [low, high] = terms.range_of(place);
  if (place == at.trials()) {
    return {std::log(std::max(low, 1.0)), std::log(std::max(high, 1.0))};
  }
  if (place != at.response()) {
    return {low, high};
  }
  const double trials = terms.range_of(at.trials()).second;
  const auto [least_offset, most_offset] = terms.range_of(at.offset());
  const Family& family = *terms.family;
  return {family.working_response(family.has_trials() ? 0 : low, trials) - most_offset,
          family.working_response(family.has_trials() ? trials : high, trials) - least_offset};
}

// Without an intercept a line cannot undo a shift of its terms, or of the response.
bool may_centre(const PublicTerms& terms, std::size_t place) {
  return terms.layout->terms.intercept || place > terms.row_layout.response();
}

}  // namespace

// Each z begins within ±2.
Population::Population(const PublicTerms& of_terms)
    : terms(of_terms),
      products(
          Matrix::Identity(to_index(terms.row_layout.terms), to_index(terms.row_layout.terms))) {
  if (!terms.is_private) {  // PlainSums sets its frame.
    frame = {std::vector(terms.row_layout.size(), 0.0), std::vector(terms.row_layout.size(), 1.0)};
    return;
  }
  for (std::size_t place = 0; place < terms.row_layout.size(); ++place) {
    const auto [low, high] = range_of_measure(terms, place);
    const bool is_intercept = place == 0 && terms.layout->terms.intercept;
    const double centre = may_centre(terms, place) && !is_intercept ? (low + high) / 2 : 0;
    is_constant_.push_back(low == high);
    frame.centre.push_back(centre);
    frame.scale.push_back(low == high ? 1 : std::max(high - centre, centre - low) / 2);
  }
}

void Population::take_people(std::span<const double> sums) {
  people = sums[0] * std::sqrt(static_cast<double>(sums.size()));
  if (terms.grouped() && people > 0) {
    rows_each = std::pow(kMostRowsOfPerson, (std::clamp(sums[1] / sums[0], -1.0, 1.0) + 1) / 2);
  }
}

// A variance that is lost in the noise is taken to be as large as the noise.
void Population::take_spreads(std::span<const double> sums, double noise) {
  const double factor = spread_radius(terms) / people;
  for (std::size_t place = 0; place < frame.centre.size(); ++place) {
    if (is_constant_[place]) {
      continue;
    }
    const auto [low, high] = range_of_measure(terms, place);
    const double mean = may_centre(terms, place) ? factor * sums[2 * place] : 0;
    const double variance = 1 + 2 * factor * sums[2 * place + 1] - mean * mean;
    const double doubt = 2 * factor * noise * std::hypot(1.0, mean);
    if (may_centre(terms, place)) {
      frame.centre[place] = std::clamp(frame.centre[place] + mean * frame.scale[place], low, high);
    }
    frame.scale[place] *= std::sqrt(std::max({variance, 2 * doubt, kMostNarrowing}));
  }
}

double Population::noise_in_products(double noise) const {
  const std::size_t p = terms.row_layout.terms;
  return noise * reach_of(p) * reach_of(p) / people * std::sqrt(2.0 * static_cast<double>(p));
}

Matrix Population::products_in(std::span<const double> sums) const {
  const std::size_t p = terms.row_layout.terms;
  Matrix mean = symmetric_from(sums.data(), p) * (reach_of(p) * reach_of(p) / people);
  const Vector diagonal = mean.diagonal();
  mean /= std::numbers::sqrt2;
  mean.diagonal() = diagonal;
  return mean;
}

void Population::take_products(std::span<const double> sums, double noise) {
  products = products_in(sums);
  product_noise_ = noise_in_products(noise);
  const auto [values, vectors] = eigen_decomposition(products);
  least_product_ = values[0];
  const Vector raised = values.cwiseMax(std::max(product_noise_, kMostNarrowing));
  products = Matrix(vectors * raised.asDiagonal()) * vectors.transpose();
}

bool Population::knows_products() const {
  return least_product_ > std::max(kClearOfNoise * product_noise_, kMostNarrowing);
}

Matrix Population::turn() const {
  const std::size_t p = terms.row_layout.terms;
  return frame.turn.empty() ? Matrix(Matrix::Identity(to_index(p), to_index(p)))
                            : Matrix(matrix_from(frame.turn.data(), p, p).transpose());
}

// With products of L Lᵀ, the new t is L⁻¹ times the old. L is lower triangular, so an intercept
// stays a constant.
void Population::turn_frame_by_products() {
  Matrix turned = turn();
  solve_definite(products, turned);
  turned = Matrix(cholesky_factor(products).transpose()) * turned;
  frame.turn.clear();
  append(turned.transpose(), frame.turn);
  products.setIdentity();
  least_product_ = 0;
}

Matrix Population::to_coefficients() const {
  Matrix map = turn().transpose();
  for (Index term = terms.layout->terms.intercept ? 1 : 0; term < map.rows(); ++term) {
    map.row(term) /= frame.scale[to_size(term)];
    if (terms.layout->terms.intercept) {
      map.row(0) -= frame.centre[to_size(term)] * map.row(term);
    }
  }
  return map;
}

}  // namespace wmlr::privacy
