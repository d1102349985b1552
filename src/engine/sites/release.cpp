#include "engine/sites/release.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/passes/misfit.hpp"

namespace wmlr {
namespace {

template <typename Item>
void add_once(Item item, std::vector<Item>& items) {
  if (std::ranges::count(items, item) == 0) {
    items.push_back(item);
  }
}

// Each count of too few people joins the nearest that passes. If none passes, all are 0.
void merge_small_counts(std::span<const Judgement> judgements, std::span<double> counts) {
  const auto passes = [&](std::size_t bin) {
    return bin < counts.size() && judgements[bin] == Judgement::kPasses;
  };
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const double count = fails(judgements[bin]) ? std::exchange(counts[bin], 0) : 0;
    for (std::size_t gap = 1; count != 0 && gap < counts.size(); ++gap) {
      const bool below = gap <= bin && passes(bin - gap);
      if (below || passes(bin + gap)) {
        counts[below ? bin - gap : bin + gap] += count;
        break;
      }
    }
  }
}

}  // namespace

Release::Release(Query& query, const Dimensions& dimensions, const Census& census,
                 const Disclosure& disclosure, std::span<const Support> supports,
                 std::vector<Judgement> judgements)
    : query_(query),
      dimensions_(dimensions),
      census_(census),
      disclosure_(disclosure),
      supports_(supports),
      judgements_(std::move(judgements)),
      products_(products_in(query, dimensions)) {
  for (std::size_t place = 0; place < supports_.size(); ++place) {
    const Support& support = supports_[place];
    const Weighting* weighting = support.weighting;
    if (!fails(judgements_[place]) || weighting == nullptr) {
      continue;
    }
    if (weighting->overlap) {
      query.without_overlap.push_back(*weighting->overlap);
      doubt_ = std::max(doubt_, judgements_[place] == Judgement::kFailsHere ? support.largest : 0);
    } else if (weighting->erase) {
      add_once(weighting, erased_);
    } else if (can_hide(place)) {
      add_once(cells_that_hide(place), hidden_);
    } else if (!obstacle_ || (support.counts_people() && !supports_[*obstacle_].counts_people())) {
      obstacle_ = place;
    }
  }
}

// Whether the support is of a cell that only the products reach. The columns between the class
// covariates and the extras enter other sums too, through each class's own parameters.
bool Release::can_hide(std::size_t support) const {
  const Division* division = supports_[support].division;
  if (division == nullptr || division->terms != 2 || products_.empty()) {
    return false;
  }
  for (std::size_t column = dimensions_.predictors + dimensions_.covariates;
       column < dimensions_.first_extra(); ++column) {
    for (const Ingredient& part : census_.ingredients[column]) {
      if (std::ranges::count(division->variables, part.variable) > 0) {
        return false;
      }
    }
  }
  return !follows_from_levels(support);
}

// Whether the sums over levels give the sum over this cell, as they do where one term is nested in
// another. A cell that is all that is left of some level is known, and can be taken from the rest.
bool Release::follows_from_levels(std::size_t support) const {
  const Division& division = *supports_[support].division;
  const std::size_t first = support - supports_[support].cell;
  std::vector<std::size_t> unknown;
  for (std::size_t cell = 0; cell < division.cells; ++cell) {
    if (judgements_[first + cell] != Judgement::kEmpty) {
      unknown.push_back(cell);
    }
  }
  for (std::size_t before = 0; std::exchange(before, unknown.size()) != unknown.size();) {
    for (std::size_t stride = division.cells; const std::size_t levels : division.levels) {
      stride /= levels;
      std::vector<std::size_t> in_level(levels);
      for (const std::size_t cell : unknown) {
        ++in_level[cell / stride % levels];
      }
      std::erase_if(unknown,
                    [&](std::size_t cell) { return in_level[cell / stride % levels] == 1; });
    }
  }
  return std::ranges::count(unknown, supports_[support].cell) == 0;
}

// The four corners of a rectangle can change together and leave every level's sum the same. So a
// cell is hidden by any three with which it makes one, if those pass.
Release::HiddenCells Release::cells_that_hide(std::size_t support) const {
  const Division& division = *supports_[support].division;
  const std::size_t cell = supports_[support].cell;
  const std::size_t width = division.levels.back();
  const auto passes = [&](std::size_t row, std::size_t column) {
    return judgements_[support - cell + row * width + column] == Judgement::kPasses;
  };
  for (std::size_t other = 0; division.levels.size() == 2 && other < division.cells; ++other) {
    const std::array rows{cell / width, other / width};
    const std::array columns{cell % width, other % width};
    if (passes(rows[1], columns[1]) && passes(rows[0], columns[1]) && passes(rows[1], columns[0])) {
      return {&division, {rows, columns}};
    }
  }
  return {&division};
}

bool Release::reaches(std::size_t first_column, std::size_t second_column,
                      const HiddenCells& cells) const {
  for (std::size_t place = 0; place < cells.division->variables.size(); ++place) {
    const auto matches = [&](const Ingredient& part) {
      return part.variable == cells.division->variables[place] &&
             (cells.levels.empty() || !part.level ||
              std::ranges::count(cells.levels[place], *part.level) > 0);
    };
    if (std::ranges::none_of(census_.ingredients[first_column], matches) &&
        std::ranges::none_of(census_.ingredients[second_column], matches)) {
      return false;
    }
  }
  return true;
}

void Release::withhold(const HiddenCells& cells, std::span<double> sums) const {
  for (const Products& products : products_) {
    std::vector<std::pair<std::size_t, std::size_t>> lines;  // Each with its column.
    for (const Products::Run& run : products.runs) {
      for (std::size_t place = 0; place < run.columns; ++place) {
        lines.emplace_back(run.line + 1 + place, run.first_column + place);
      }
    }
    for (const auto& [a, first] : lines) {
      for (const auto& [b, second] : lines) {
        if (reaches(first, second, cells)) {
          sums[products.entry(a, b)] = NAN;
        }
      }
    }
  }
}

// The test of fit multiplies its features in pairs, and some features are products of two terms.
// With levels in them, the sums would reach cells of three or four terms, which nobody has counted.
void Release::erase_products_of_levels(std::span<double> sums) const {
  const MisfitLayout layout(query_, dimensions_);
  const std::span terms = std::span(query_.settings).last(2 * layout.products);
  for (std::size_t place = 0; place < terms.size(); ++place) {
    for (std::size_t j = 0;
         j < query_.k && census_.divides_rows(static_cast<std::size_t>(terms[place])); ++j) {
      layout.erase(layout.of_product(j, place / 2), sums);
    }
  }
}

void Release::finish(std::span<double> sums) const {
  const std::vector<double> exact(sums.begin(), disclosure_.blur ? sums.end() : sums.begin());
  for (const Weighting* weighting : erased_) {
    weighting->erase(sums);
  }
  for (const HiddenCells& cells : hidden_) {
    withhold(cells, sums);
  }
  if (query_.kind == QueryKind::kMisfit) {
    erase_products_of_levels(sums);
  }
  const auto counts = std::ranges::count(supports_, nullptr, &Support::weighting);
  const std::span of_counts = std::span(judgements_).last(static_cast<std::size_t>(counts));
  for (std::size_t first = 0; const Entries& tally : disclosure_.tallies) {
    merge_small_counts(of_counts.subspan(std::exchange(first, first + tally.size), tally.size),
                       sums.subspan(tally.first, tally.size));
  }
  if (disclosure_.blur) {
    disclosure_.blur(exact, std::ranges::any_of(of_counts, fails), sums);
  }
}

}  // namespace wmlr
