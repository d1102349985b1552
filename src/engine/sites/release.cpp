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

Release::Release(const Query& query, const Dimensions& dimensions, const Census& census,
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
      add_once(weighting, failed_overlaps_);
      // No sum of a term is over a cell of two others.
      if (judgements_[place] == Judgement::kFailsHere && !support.counts_people() &&
          (support.division == nullptr || support.division->terms == 1)) {
        doubt_ = std::max(doubt_, support.largest);
      }
    } else if (weighting->erase) {
      add_once(weighting, erased_);
    } else if (can_hide(place)) {
      add_once(cells_that_hide(place), hidden_);
    } else if (weighting->line) {
      hide_lines(support);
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

bool Release::follows_from_levels(std::size_t support) const {
  const Division& division = *supports_[support].division;
  const std::size_t cell = supports_[support].cell;
  std::vector<bool> occupied(division.cells);
  for (std::size_t other = 0; other < division.cells; ++other) {
    occupied[other] = judgements_[support - cell + other] != Judgement::kEmpty;
  }
  return division.cells_given_by_levels(occupied)[cell];
}

// The lines of a sandwich whose squares the support reaches. All of a variable's levels go
// together, since any one could be had from the rest by subtraction.
void Release::hide_lines(const Support& support) {
  const std::size_t width = gradient_width(query_, dimensions_);
  const std::size_t place = *support.weighting->line % width;
  const std::size_t first = *support.weighting->line - place;
  const auto is_reached = [&](std::size_t column) {
    if (support.division == nullptr) {
      return support.column->column == column;
    }
    const auto divides = [&](const std::string& variable) {
      return std::ranges::count(support.division->variables, variable) > 0;
    };
    const auto number = std::ranges::find(census_.numbers, column, &NumericColumn::column);
    return std::ranges::any_of(census_.ingredients[column], divides, &Ingredient::variable) ||
           (number != census_.numbers.end() && divides(number->variable));
  };
  for (std::size_t line = 0; line < width - dimensions_.class_width(); ++line) {
    const bool is_own_parameter = line > dimensions_.predictors;
    const bool whole_class = place == 0 && support.division == nullptr && support.column == nullptr;
    if (whole_class || (place > 0 && is_own_parameter) ||
        (place == 0 && line > 0 && !is_own_parameter && is_reached(line - 1))) {
      add_once(first + line, hidden_lines_);
    }
  }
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
  const bool joint = !query_.parts.empty();
  const Query& drawn = joint ? query_.parts[0] : query_;
  const MisfitLayout layout(drawn, joint ? drawn.columns.dimensions : dimensions_);
  const std::span terms = std::span(drawn.settings).last(2 * layout.products);
  for (std::size_t place = 0; place < terms.size(); ++place) {
    const auto term = static_cast<std::size_t>(terms[place]);
    const std::size_t column = joint ? drawn.columns.place_of(term) : term;
    for (std::size_t j = 0; j < query_.k && census_.divides_rows(column); ++j) {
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
  for (const std::size_t line : hidden_lines_) {
    for (std::size_t other = 0; triangle(other) < sums.size(); ++other) {
      sums[products_[0].entry(line, other)] = NAN;
    }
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
