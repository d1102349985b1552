#include "analyse/sessions/sample.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/passes/diagnostics.hpp"

namespace wmlr {
namespace {

// Rows in a group, on average, up to which a line through them can be followed.
constexpr std::size_t kShortGroup = 50;

// One of each `stride` in turn, at a place that varies, so that no period in the data shows.
class Picker {
 public:
  Picker(std::size_t stride, std::size_t seed)
      : random_(seed + 1), stride_(stride), next_(random_.below(stride)) {}

  std::size_t next() const { return next_; }
  void advance() { next_ = (next_ / stride_ + 1) * stride_ + random_.below(stride_); }

 private:
  Random random_;
  std::size_t stride_;
  std::size_t next_;
};

SampledRow copy_sampled(const Design& design, std::size_t row, const Terms& terms,
                        const Family& family) {
  const Dimensions dimensions = Dimensions::of(terms);
  SampledRow sampled{std::vector<double>(terms.intercept ? 1 : 0, 1.0),
                     design.at(row, dimensions.column(Outcome::kResponse)),
                     {},
                     terms.offset ? design.at(row, dimensions.first_extra() + *terms.offset) : 0,
                     family.traits.first_outcome == Outcome::kTrials
                         ? design.at(row, dimensions.column(Outcome::kTrials))
                         : 1};
  for (std::size_t column = 0; column < terms.predictors.size(); ++column) {
    sampled.terms.push_back(design.at(row, column));
  }
  sampled.sigma_terms.assign(dimensions.sigma_terms > 0 ? 1 : 0, 1.0);
  for (std::size_t column = dimensions.first_sigma_term(); column < dimensions.first_effect();
       ++column) {
    sampled.sigma_terms.push_back(design.at(row, column));
  }
  return sampled;
}

// Calls visit(design, chunk, classes, rows before this site, the chunk's first row and its end) for
// every chunk of every site. The chunk is not yet classified.
template <typename Visit>
void for_each_chunk(std::span<const Site> sites, const Request& request, const Visit& visit) {
  Workspace workspace;
  std::size_t offset = 0;
  for (const Site& site : sites) {
    for (std::size_t index = 0; index < site.rows().blocks(); ++index) {
      const Block block = site.rows().block(index, request);
      workspace.reset();
      Chunk chunk(block, Chunk::Length::kShort, workspace);
      Classifier classes(request.queries.front(), chunk, workspace);
      while (chunk.advance()) {
        visit(site.rows().design(), chunk, classes, offset,
              std::max(block.begin, chunk.first_row()),
              std::min(block.end, chunk.first_row() + chunk.rows().count));
      }
    }
    offset += site.rows().design().rows();
  }
}

struct PickedRow {
  std::size_t row = 0;  // Numbered through all the sites.
  std::optional<std::size_t> group = {};
};

std::vector<PickedRow> pick_rows(const std::vector<Site>& sites, Picker picker) {
  std::size_t rows = 0;
  std::vector<std::size_t> starts{0};
  for (const Site& site : sites) {
    const Design& design = site.rows().design();
    for (std::size_t group = 1; group < design.group_starts.size(); ++group) {
      starts.push_back(rows + design.group_starts[group]);
    }
    rows += design.rows();
  }
  const std::size_t groups = starts.size() - 1;
  const bool whole = rows <= kShortGroup * groups;
  std::vector<PickedRow> picked;
  for (; picker.next() < (whole ? groups : rows); picker.advance()) {
    if (!whole) {
      picked.push_back({picker.next()});
      continue;
    }
    const std::size_t group = picked.size();
    for (std::size_t row = starts[picker.next()];
         row < starts[picker.next() + 1] && picked.size() < kMostSampledRows; ++row) {
      picked.push_back({row, group});
    }
  }
  return picked;
}

std::vector<SampledRow> classified(std::span<const Site> sites,
                                   const std::vector<PickedRow>& picked, const Request& request,
                                   const Terms& terms) {
  auto next = picked.begin();
  std::vector<SampledRow> sample;
  for_each_chunk(
      sites, request,
      [&](const Design& design, const Chunk& chunk, Classifier& classes, std::size_t offset,
          std::size_t /*begin*/, std::size_t end) {
        const auto is_here = [&] { return next != picked.end() && next->row < offset + end; };
        if (is_here()) {
          classes.classify();
        }
        for (; is_here(); ++next) {
          const std::size_t row = next->row - offset;
          sample.push_back(copy_sampled(design, row, terms, request.queries.front().family()));
          sample.back().group = next->group;
          for (std::size_t j = 0; j < request.queries.front().k; ++j) {
            sample.back().probabilities.push_back(
                classes.row_posterior()[j][row - chunk.first_row()]);
          }
        }
      });
  return sample;
}

}  // namespace

std::vector<SampledRow> sample_rows(const std::vector<Site>& sites, const Request& request,
                                    const Terms& terms, std::size_t all_rows, std::size_t seed) {
  std::vector<PickedRow> picked =
      pick_rows(sites, {round_up(all_rows, kMostSampledRows) / kMostSampledRows, seed});
  if (picked.empty()) {
    return {};
  }
  if (std::ranges::any_of(sites, [](const Site& site) { return site.rows().grouped(); })) {
    return classified(sites, picked, request, terms);
  }
  // A row that is in no group needs no other to be classified.
  Design chosen(picked.size(), request.dimensions.columns());
  std::size_t next = 0;
  std::size_t offset = 0;
  for (const Site& site : sites) {
    const Design& design = site.rows().design();
    for (; next < picked.size() && picked[next].row < offset + design.rows(); ++next) {
      copy_row(design, std::exchange(picked[next].row, next) - offset, chosen, next);
    }
    offset += design.rows();
  }
  const Site alone(std::move(chosen));
  return classified({&alone, 1}, picked, request, terms);
}

// R's saved fits hold this layout, so it must not change.
std::vector<double> pack_sample(const std::vector<SampledRow>& rows) {
  std::vector<double> numbers;
  for (const SampledRow& row : rows) {
    numbers.insert(numbers.end(), row.terms.begin(), row.terms.end());
    numbers.insert(numbers.end(), row.probabilities.begin(), row.probabilities.end());
    numbers.insert(numbers.end(), {row.response, row.offset, row.trials,
                                   row.group ? static_cast<double>(*row.group) : NAN});
  }
  return numbers;
}

void unpack_sample(std::span<const double> numbers, const Model& model,
                   std::vector<SampledRow>& rows) {
  const std::size_t terms = model.terms.size();
  const std::size_t width = terms + model.components.size() + 4;
  const std::size_t first_group = rows.size() * kMostSampledRows;
  for (; numbers.size() >= width; numbers = numbers.subspan(width)) {
    const double* first = numbers.data();
    const double* last_four = first + width - 4;
    rows.push_back({.terms = {first, first + terms},
                    .response = last_four[0],
                    .probabilities = {first + terms, last_four},
                    .offset = last_four[1],
                    .trials = last_four[2]});
    if (!std::isnan(last_four[3])) {
      rows.back().group = first_group + static_cast<std::size_t>(last_four[3]);
    }
  }
}

Matrix class_overlap(const Site& site, const Request& first, const Request& second) {
  const auto probabilities = [&site](const Request& request, bool weighted) {
    std::vector<double> values;
    const std::size_t k = request.queries.front().k;
    for_each_chunk({&site, 1}, request,
                   [&](const Design& /*design*/, const Chunk& chunk, Classifier& classes,
                       std::size_t /*offset*/, std::size_t /*begin*/, std::size_t /*end*/) {
                     classes.classify();
                     for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
                       const double weight = chunk.unit_weights()[unit];
                       for (std::size_t j = 0; j < k && weight > 0; ++j) {
                         values.push_back(classes.posterior()[j][unit] * (weighted ? weight : 1));
                       }
                     }
                   });
    return matrix_from(values.data(), k, values.size() / k);
  };
  return probabilities(first, true).lazyProduct(probabilities(second, false).transpose());
}

std::vector<std::size_t> find_unusual_rows(const std::vector<Site>& sites, const Request& request,
                                           std::optional<std::size_t> predictor) {
  std::vector<std::size_t> rows;
  Workspace workspace;
  for_each_chunk(
      sites, request,
      [&](const Design& /*design*/, const Chunk& chunk, Classifier& classes, std::size_t offset,
          std::size_t begin, std::size_t end) {
        classes.classify();
        workspace.reset();
        Residuals residuals(request.queries.front(), chunk, classes, workspace);
        residuals.find();
        for (std::size_t row = begin; row < end; ++row) {
          const std::size_t here = row - chunk.first_row();
          if (predictor ? residuals.is_far(here, *predictor) : residuals.is_outlier(here)) {
            rows.push_back(offset + row);
          }
        }
      });
  return rows;
}

}  // namespace wmlr
