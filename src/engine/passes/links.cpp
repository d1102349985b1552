#include "engine/passes/links.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/passes/joint_information.hpp"
#include "engine/passes/replica.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kDrawsOfLinks = 4;
constexpr std::size_t kGuardedDrawsOfLinks = 16;  // So that no one person's draws stand out.

using LinkValues = std::function<double(std::size_t place, std::size_t unit)>;

// Each unit's v.
LinkValues values_of_links(const Query& query, const JointUnits& units) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t a = 2; a < query.parts.size(); ++a) {
    for (std::size_t b = 1; b < a; ++b) {
      pairs.emplace_back(a, b);
    }
  }
  return [&units, pairs](std::size_t place, std::size_t unit) {
    if (place < units.gradients.lines) {
      return units.score(place, unit);
    }
    const auto [a, b] = pairs[place - units.gradients.lines];
    double sum = 0;
    for (std::size_t j = 0; j < units.posterior.lines; ++j) {
      sum += units.posterior[j][unit] * units.in_eta(a, j, unit) * units.in_eta(b, j, unit);
    }
    return sum;
  };
}

void add_squares_of_links(const Query& query, const JointUnits& units, double factor,
                          Workspace& workspace, double* sums) {
  const LinksLayout layout(query);
  std::vector<std::size_t> places(layout.width);
  std::iota(places.begin(), places.end(), 0);
  const auto share = [&](std::size_t unit) { return layout.survey ? units.weights[unit] : 1; };
  units.add_squares(places, share, values_of_links(query, units), factor, workspace, sums);
}

bool is_censored_part(const Query& part) { return part.family().has_events(); }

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

// Gives each unit a class, and the rows of each part that is not censored responses from it.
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
    if (is_censored_part(part.query)) {
      continue;
    }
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

// Calls use(units, factor) for each draw, where the factors add to 1.
void for_each_draw_of_links(const Query& query, const Block& block, std::span<PartRows> parts,
                            const JointUnits& data, Workspace& workspace,
                            const std::function<void(const JointUnits&, double)>& use) {
  const bool guarded = LinksLayout(query).guarded;
  Sheet chances = data.prior;
  if (std::ranges::any_of(query.parts, is_censored_part)) {
    if (!guarded) {
      return use(data, 1);
    }
    Query given = joint_query({query.parts[0]});
    std::ranges::copy_if(query.parts, std::back_inserter(given.parts), is_censored_part);
    chances = JointUnits(given, split_into_parts(given, block, workspace), workspace).posterior;
  }
  const std::size_t draws = guarded ? kGuardedDrawsOfLinks : kDrawsOfLinks;
  std::vector<Random> randoms = randoms_of_units(block, data.count);
  for (std::size_t draw = 0; draw < draws; ++draw) {
    redraw_parts(parts, chances, randoms, workspace);
    share_evidence(parts, block, workspace);
    use(JointUnits(query, parts, workspace), 1 / static_cast<double>(draws));
  }
}

void sum_links(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const LinksLayout layout(query);
  std::vector<PartRows> parts = split_into_parts(query, block, workspace);
  const JointUnits data(query, parts, workspace);
  const LinkValues value = values_of_links(query, data);
  for (std::size_t place = 0; place < layout.width; ++place) {
    for (std::size_t unit = 0; unit < data.count; ++unit) {
      sums[place] += data.weights[unit] > 0 ? data.weights[unit] * value(place, unit) : 0;
    }
  }
  if (!layout.guarded) {
    add_squares_of_links(query, data, 1, workspace, sums + layout.of_data());
  }
  for_each_draw_of_links(
      query, block, parts, data, workspace, [&](const JointUnits& drawn, double factor) {
        add_squares_of_links(query, drawn, factor, workspace, sums + layout.of_model());
      });
}

}  // namespace

LinksLayout::LinksLayout(const Query& query)
    : gradients(query.k * joint_gradient_width(query)),
      width(gradients + pair_count(query.parts.size() - 1)),
      survey(!query.settings.empty() && query.settings[0] != 0),
      guarded(query.settings.size() > 1 && query.settings[1] != 0) {}

std::vector<std::vector<double>> links_by_unit(const Query& query, const Block& block) {
  const LinksLayout layout(query);
  Workspace workspace;
  std::vector<PartRows> parts = split_into_parts(query, block, workspace);
  const JointUnits data(query, parts, workspace);
  std::vector lines(2 * layout.width + pair_count(query.k), std::vector<double>(data.count));
  const LinkValues of_data = values_of_links(query, data);
  for (std::size_t place = 0; place < layout.width; ++place) {
    for (std::size_t unit = 0; unit < data.count; ++unit) {
      lines[place][unit] = data.weights[unit] * of_data(place, unit);
    }
  }
  const auto add_draw = [&](const JointUnits& drawn, double factor) {
    const LinkValues value = values_of_links(query, drawn);
    std::vector<double> sizes(query.k);
    for (std::size_t unit = 0; unit < data.count; ++unit) {
      const double weight = factor * data.weights[unit] * (layout.survey ? data.weights[unit] : 1);
      for (std::size_t place = 0; place < layout.width; ++place) {
        lines[layout.width + place][unit] += weight * std::pow(value(place, unit), 2);
      }
      for (std::size_t j = 0; j < query.k; ++j) {
        sizes[j] = 0;
        for (std::size_t part = 1; part < parts.size(); ++part) {
          sizes[j] += drawn.posterior[j][unit] * std::abs(drawn.in_eta(part, j, unit));
        }
        for (std::size_t l = 0; l < j; ++l) {
          lines[2 * layout.width + pair_index(j, l)][unit] += weight * sizes[j] * sizes[l];
        }
      }
    }
  };
  for_each_draw_of_links(query, block, parts, data, workspace, add_draw);
  return lines;
}

const Pass kLinksPass = {
    [](const Query&, const Dimensions&) { return ListSizes{}; },
    [](const Query& query, const Dimensions&) { return LinksLayout(query).size(); }, sum_links,
    disclosure_of_links, [](const Query&, bool /*grouped*/) { return true; }};

}  // namespace wmlr
