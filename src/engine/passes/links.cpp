#include "engine/passes/links.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "engine/passes/joint_information.hpp"

namespace wmlr {
namespace {

void sum_links(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const JointUnits units(query, split_into_parts(query, block, workspace), workspace);
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t a = 2; a < query.parts.size(); ++a) {
    for (std::size_t b = 1; b < a; ++b) {
      pairs.emplace_back(a, b);
    }
  }
  const auto share = [&](std::size_t unit) {
    return query.settings.empty() ? 1 : units.weights[unit];
  };
  const auto value = [&](std::size_t place, std::size_t unit) {
    if (place <= units.gradients.lines) {
      return place == 0 ? 1 / share(unit) : units.score(place - 1, unit);
    }
    const auto [a, b] = pairs[place - 1 - units.gradients.lines];
    double sum = 0;
    for (std::size_t j = 0; j < query.k; ++j) {
      sum += units.posterior[j][unit] * units.in_eta(a, j, unit) * units.in_eta(b, j, unit);
    }
    return sum;
  };
  std::vector<std::size_t> places(links_width(query));
  std::iota(places.begin(), places.end(), 0);
  units.add_squares(places, share, value, 1, workspace, sums);
}

}  // namespace

std::size_t links_width(const Query& query) {
  return 1 + query.k * joint_gradient_width(query) + pair_count(query.parts.size() - 1);
}

const Pass kLinksPass = {
    [](const Query&, const Dimensions&) { return ListSizes{}; },
    [](const Query& query, const Dimensions&) { return triangle(links_width(query)); }, sum_links,
    nullptr};

}  // namespace wmlr
