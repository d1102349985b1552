#include "engine/sites/jitter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

#include "engine/sites/site.hpp"

namespace wmlr {
namespace {

constexpr double kLargestJitter = 0.3;

// A smaller doubt is lost in the error of the coefficients, so the noise need only outweigh it.
constexpr double kTellingDoubt = 1e-6;

}  // namespace

std::vector<double> jitter_factors(std::size_t units, double doubt, std::uint64_t seed) {
  const double size = std::min(kLargestJitter, 2 / std::sqrt(static_cast<double>(units))) *
                      std::min(1.0, doubt / kTellingDoubt);
  std::vector<double> factors(units);
  for (std::size_t unit = 0; unit < units; ++unit) {
    factors[unit] = 1 + size * (2 * hashed_uniform(unit, seed) - 1);
  }
  return factors;
}

std::vector<double> jittered_sums(const Portion& portion, Query query, Request request,
                                  double doubt, std::uint64_t seed) {
  const Design& rows = portion.design();
  Design design(rows.rows(), rows.columns(), {std::shared_ptr<void>(), rows.tile(0)});
  design.weights = rows.weights;
  design.group_starts = rows.group_starts;
  design.group_weights = rows.group_weights;

  // Each query has noise of its own, or two sizes of the same noise would cancel.
  for (const Query& part : query.parts.empty() ? std::span(&query, 1) : std::span(query.parts)) {
    for (const double number : part.indices) {
      seed = scramble(seed + std::bit_cast<std::uint64_t>(number));
    }
  }
  std::vector<double>& weights = portion.grouped() ? design.group_weights : design.weights;
  weights.resize(portion.units(), 1);
  std::ranges::transform(
      weights, jitter_factors(weights.size(), doubt, seed + static_cast<std::uint64_t>(query.kind)),
      weights.begin(), std::multiplies());

  query.fraction = 1;
  request.queries = {std::move(query)};
  std::vector<double> sums(request.reply_size());
  Workers workers(1);
  Site(std::move(design)).add_reply(request, workers, sums);
  return sums;
}

}  // namespace wmlr
