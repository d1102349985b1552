#include "analyse/sessions/resample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analyse/predict/scored_rows.hpp"
#include "data/table/joint_design.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A row or a group, which is drawn whole.
struct DrawnUnit {
  const Design* design;
  std::size_t begin;
  std::size_t end;
  double weight;

  // A row's weight within its group. A row in no group has its weight as the unit's.
  double weight_within(std::size_t row) const {
    return design->group_starts.empty() || design->weights.empty() ? 1 : design->weights[row];
  }
};

std::vector<DrawnUnit> units_to_draw(const std::vector<Site>& parts) {
  std::vector<DrawnUnit> units;
  for (const Site& part : parts) {
    const Design& design = part.rows().design();
    const std::vector<std::size_t>& starts = design.group_starts;
    const std::vector<double>& weights = starts.empty() ? design.weights : design.group_weights;
    for (std::size_t unit = 0; unit < part.rows().units(); ++unit) {
      units.push_back({&design, starts.empty() ? unit : starts[unit],
                       starts.empty() ? unit + 1 : starts[unit + 1],
                       weights.empty() ? 1 : weights[unit]});
    }
  }
  return units;
}

double whole_weight(double weight, std::string_view flag) {
  constexpr double kLargest = 1e12;
  if (weight != std::floor(weight) || weight > kLargest) {
    throw InputError(
        fmt::format("a bootstrap draws the copies that {} counts, so it needs whole numbers up to "
                    "{:g}; a survey's weights go to [[--sampling-weights]]",
                    flag, kLargest));
  }
  return weight;
}

// Deals `draws` uniform draws among the copies from `low` to `high`, and adds to counts[u] those
// that fall from edges[u] to edges[u + 1]. The range is halved, the lower half gets a binomial
// share, and so on down. Each half has its own random stream, so every site finds the same
// multinomial while it skips the halves that hold none of its units.
void deal_draws(double draws, double low, double high, Random random, std::span<const double> edges,
                std::span<double> counts) {
  if (draws == 0 || high <= edges.front() || low >= edges.back()) {
    return;
  }
  const auto next_edge = std::ranges::upper_bound(edges, low);
  if (high <= *next_edge) {
    counts[static_cast<std::size_t>(next_edge - edges.begin()) - 1] += draws;
    return;
  }
  const double middle = std::floor((low + high) / 2);
  const Random lower(random.word());
  const Random upper(random.word());
  const double below = binomial_family().draw(
      {.eta = std::log((middle - low) / (high - middle)), .trials = draws}, random);
  deal_draws(below, low, middle, lower, edges, counts);
  deal_draws(draws - below, middle, high, upper, edges, counts);
}

// As many copies as all the sites have, drawn with replacement. A unit's count becomes its weight.
Design resampled_units(const std::vector<DrawnUnit>& units, double first_copy,
                       const Resampling& resampling, Random random) {
  std::vector<double> edges{first_copy};
  for (const DrawnUnit& unit : units) {
    edges.push_back(edges.back() + (resampling.survey ? 1 : unit.weight));
  }
  std::vector<double> counts(units.size());
  const double copies = resampling.first_copies.back();
  deal_draws(copies, 0, copies, random, edges, counts);

  std::size_t rows = 0;
  for (std::size_t index = 0; index < units.size(); ++index) {
    rows += counts[index] > 0 ? units[index].end - units[index].begin : 0;
  }
  const bool grouped = !units[0].design->group_starts.empty();
  Design design(rows, units[0].design->columns());
  design.group_starts.resize(grouped ? 1 : 0);
  for (std::size_t row = 0, index = 0; index < units.size(); ++index) {
    if (counts[index] == 0) {
      continue;
    }
    const DrawnUnit& unit = units[index];
    for (std::size_t source = unit.begin; source < unit.end; ++source) {
      copy_row(*unit.design, source, design, row++);
      if (grouped && !unit.design->weights.empty()) {
        design.weights.push_back(unit.weight_within(source));
      }
    }
    (grouped ? design.group_weights : design.weights)
        .push_back(counts[index] * (resampling.survey ? unit.weight : 1));
    if (grouped) {
      design.group_starts.push_back(row);
    }
  }
  return design;
}

// The rows without weights. Each is repeated as its weights say, since each copy gets its own draw.
Design repeated_rows(const std::vector<DrawnUnit>& units, std::size_t rows) {
  const bool grouped = !units[0].design->group_starts.empty();
  Design design(rows, units[0].design->columns());
  design.group_starts.resize(grouped ? 1 : 0);
  for (std::size_t row = 0; const DrawnUnit& unit : units) {
    for (auto copies = static_cast<std::size_t>(unit.weight); copies > 0; --copies) {
      for (std::size_t source = unit.begin; source < unit.end; ++source) {
        for (auto left = static_cast<std::size_t>(unit.weight_within(source)); left > 0; --left) {
          copy_row(*unit.design, source, design, row++);
        }
      }
      if (grouped) {
        design.group_starts.push_back(row);
      }
    }
  }
  return design;
}

Design with_drawn_responses(Design design, const Model& model, std::uint64_t seed,
                            std::size_t first_copy) {
  ScoringRows rows{std::move(design), {}};
  rows.source_rows = rows.design.rows();
  rows.source_row.resize(rows.source_rows);
  std::iota(rows.source_row.begin(), rows.source_row.end(), 0);
  rows.terms = expand_terms(model.specification, model.schema);
  const auto layout = make_layout(model.specification, model.schema);
  if (!layout->responses.empty()) {
    set_designs(taken_apart(rows.design, *layout), rows);
  }
  const ScoredRows scored(model, std::move(rows));
  const Draws draws = scored.draw(seed, first_copy);
  return layout->responses.empty() ? scored.with_responses(draws.response)
                                   : side_by_side(scored.with_each_response(draws), *layout);
}

}  // namespace

double count_copies(const std::vector<Site>& parts, const Resampling& resampling) {
  double copies = 0;
  for (const DrawnUnit& unit : units_to_draw(parts)) {
    double each = resampling.model ? 0 : 1;
    for (std::size_t row = unit.begin; resampling.model && row < unit.end; ++row) {
      each += whole_weight(unit.weight_within(row), "[[--weights]]");
    }
    const char* flag = unit.design->group_starts.empty() ? "[[--weights]]" : "[[--group-weights]]";
    copies += each * (resampling.survey ? 1 : whole_weight(unit.weight, flag));
  }
  return copies;
}

Design replicate_rows(const std::vector<Site>& parts, std::size_t number,
                      const Resampling& resampling, std::optional<std::uint64_t> seed) {
  const std::vector<DrawnUnit> units = units_to_draw(parts);
  if (units.empty()) {
    return {};
  }
  const double first_copy = resampling.first_copies.at(number);
  if (!resampling.model) {
    return resampled_units(units, first_copy, resampling, Random(seed.value_or(0)));
  }
  Design design = repeated_rows(units, static_cast<std::size_t>(count_copies(parts, resampling)));
  return seed ? with_drawn_responses(std::move(design), *resampling.model, *seed,
                                     static_cast<std::size_t>(first_copy))
              : std::move(design);
}

}  // namespace wmlr
