#include "engine/passes/links.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/passes/joint_information.hpp"
#include "engine/passes/replica.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kDrawsOfLinks = 4;

void add_links(const Query& query, const JointUnits& units, double factor, Workspace& workspace,
               double* sums) {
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
  units.add_squares(places, share, value, factor, workspace, sums);
}

// A unit's draws depend on its values alone, so the split among sites changes none.
std::vector<Random> randoms_of_units(const Block& block, std::size_t units) {
  std::vector<Random> randoms;
  for (std::size_t unit = 0; unit < units; ++unit) {
    const bool grouped = !block.group_starts.empty();
    const std::size_t begin = grouped ? block.group_starts[unit] : block.begin + unit;
    const std::size_t end = grouped ? block.group_starts[unit + 1] : begin + 1;
    randoms.emplace_back(std::accumulate(block.keys + begin, block.keys + end, std::uint64_t{0}));
  }
  return randoms;
}

// Gives each unit a class from its prior, and each part's rows responses from that class.
void redraw_parts(std::span<PartRows> parts, Sheet priors, std::span<Random> randoms,
                  Workspace& workspace) {
  std::vector<std::size_t> drawn(randoms.size());
  for (std::size_t unit = 0; unit < drawn.size(); ++unit) {
    std::size_t& j = drawn[unit];
    for (double left = randoms[unit].uniform(); j + 1 < priors.lines && left >= priors[j][unit];) {
      left -= priors[j++][unit];
    }
  }
  for (PartRows& part : parts.subspan(1)) {
    const Dimensions& dimensions = part.block.dimensions;
    std::vector<double> responses(part.rows.size());
    for_each_chunk_of(part, workspace, [&](const Chunk& chunk, Classifier& classes, auto units) {
      classes.classify();
      for (std::size_t unit = 0; unit < units.size(); ++unit) {
        classes.draw(drawn[units[unit]], unit, randoms[units[unit]],
                     [&](std::size_t row, double y) { responses[chunk.first_row() + row] = y; });
      }
    });
    for (std::size_t row = 0; row < responses.size(); ++row) {
      put_response(part.query.family(), dimensions, responses[row],
                   [&](Outcome which) { return part.cell(row, dimensions.column(which)); });
    }
  }
}

void sum_links(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  std::vector<PartRows> parts = split_into_parts(query, block, workspace);
  const JointUnits data(query, parts, workspace);
  add_links(query, data, 1, workspace, sums);
  double* of_draws = sums + triangle(links_width(query));
  const auto is_censored = [](const Query& part) { return part.family().has_events(); };
  if (std::ranges::any_of(query.parts, is_censored)) {
    return add_links(query, data, 1, workspace, of_draws);
  }
  std::vector<Random> randoms = randoms_of_units(block, data.count);
  for (std::size_t draw = 0; draw < kDrawsOfLinks; ++draw) {
    redraw_parts(parts, data.prior, randoms, workspace);
    share_evidence(parts, block, workspace);
    add_links(query, JointUnits(query, parts, workspace), 1.0 / kDrawsOfLinks, workspace, of_draws);
  }
}

}  // namespace

std::size_t links_width(const Query& query) {
  return 1 + query.k * joint_gradient_width(query) + pair_count(query.parts.size() - 1);
}

const Pass kLinksPass = {
    [](const Query&, const Dimensions&) { return ListSizes{}; },
    [](const Query& query, const Dimensions&) { return 2 * triangle(links_width(query)); },
    sum_links, nullptr, [](const Query&, bool /*grouped*/) { return true; }};

}  // namespace wmlr
