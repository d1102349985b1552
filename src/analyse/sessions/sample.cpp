#include "analyse/sessions/sample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "engine/passes/diagnostics.hpp"
#include "engine/passes/joint.hpp"
#include "model/formula/responses.hpp"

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
  for (const ParameterTerms& formula : terms.formulas) {
    std::vector<double>& values = terms_for(formula.name, sampled) = {1};
    for (std::size_t column = 0; column < formula.columns.size(); ++column) {
      values.push_back(design.at(row, dimensions.first_parameter_term() + formula.first + column));
    }
  }
  return sampled;
}

// A chunk that is not yet classified. Its rows `begin` to `end` of the design are in its block.
struct SiteChunk {
  const Query& query;
  const Chunk& chunk;
  Classifier& classes;
  std::size_t offset;                    // The rows before its site.
  std::span<const std::size_t> origins;  // In that site, of the rows of a part's own design.
  std::size_t begin = std::max(chunk.block().begin, chunk.first_row());
  std::size_t end = std::min(chunk.block().end, chunk.first_row() + chunk.rows().count);

  std::size_t in_sites(std::size_t row) const {
    return offset + (origins.empty() ? row : origins[row]);
  }
};

// Of every site. With several responses, they hold the rows of one part.
void for_each_chunk(std::span<const Site> sites, const Request& request, std::size_t part,
                    const std::function<void(const SiteChunk&)>& visit) {
  Workspace workspace;
  const Query& query = request.queries.front();
  std::size_t offset = 0;
  for (const Site& site : sites) {
    for (std::size_t index = 0; index < site.rows().blocks(); ++index) {
      const Block block = site.rows().block(index, request);
      workspace.reset();
      if (!query.parts.empty()) {
        const std::vector<PartRows> parts = split_into_parts(query, block, workspace);
        for_each_chunk_of(parts[part], workspace,
                          [&](const Chunk& chunk, Classifier& classes, auto) {
                            visit({parts[part].query, chunk, classes, offset, parts[part].rows});
                          });
        continue;
      }
      Chunk chunk(block, Chunk::Length::kShort, workspace);
      Classifier classes(query, chunk, workspace);
      while (chunk.advance()) {
        visit({query, chunk, classes, offset, {}});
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
                                   const Terms& terms, std::size_t response) {
  auto next = picked.begin();
  std::vector<SampledRow> sample;
  for_each_chunk(sites, request, 1 + response, [&](const SiteChunk& here) {
    if (next != picked.end() && next->row <= here.in_sites(here.end - 1)) {
      here.classes.classify();
    }
    for (std::size_t row = here.begin; row < here.end; ++row) {
      for (; next != picked.end() && next->row <= here.in_sites(row); ++next) {
        if (next->row < here.in_sites(row)) {
          continue;  // It lacks this response.
        }
        sample.push_back(copy_sampled(*here.chunk.block().design, row, terms, here.query.family()));
        sample.back().group = next->group;
        sample.back().response_index = response;
        for (std::size_t j = 0; j < here.query.k; ++j) {
          sample.back().probabilities.push_back(
              here.classes.row_posterior()[j][row - here.chunk.first_row()]);
        }
      }
    }
  });
  return sample;
}

std::vector<SampledRow> of_each_response(std::span<const Site> sites,
                                         const std::vector<PickedRow>& picked,
                                         const Request& request, const Layout& layout) {
  if (layout.responses.empty()) {
    return classified(sites, picked, request, layout.terms, 0);
  }
  const std::vector<Terms> parts = terms_of_parts(layout);
  std::vector<SampledRow> sample;
  for (std::size_t response = 0; response < layout.responses.size(); ++response) {
    std::ranges::move(classified(sites, picked, request, parts[1 + response], response),
                      std::back_inserter(sample));
  }
  return sample;
}

}  // namespace

std::vector<SampledRow> sample_rows(const std::vector<Site>& sites, const Request& request,
                                    const Layout& layout, std::size_t all_rows, std::size_t seed) {
  std::vector<PickedRow> picked =
      pick_rows(sites, {round_up(all_rows, kMostSampledRows) / kMostSampledRows, seed});
  if (picked.empty()) {
    return {};
  }
  if (std::ranges::any_of(sites, [](const Site& site) { return site.rows().grouped(); })) {
    return of_each_response(sites, picked, request, layout);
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
  return of_each_response({&alone, 1}, picked, request, layout);
}

// R's saved fits hold this layout, so it must not change. A row of any response but the first
// begins with NaN and its index.
std::vector<double> pack_sample(const std::vector<SampledRow>& rows) {
  std::vector<double> numbers;
  for (const SampledRow& row : rows) {
    if (row.response_index > 0) {
      numbers.insert(numbers.end(), {NAN, static_cast<double>(row.response_index)});
    }
    numbers.insert(numbers.end(), row.terms.begin(), row.terms.end());
    numbers.insert(numbers.end(), row.probabilities.begin(), row.probabilities.end());
    numbers.insert(numbers.end(), {row.response, row.offset, row.trials,
                                   row.group ? static_cast<double>(*row.group) : NAN});
  }
  return numbers;
}

void unpack_sample(std::span<const double> numbers, const Model& model,
                   std::vector<SampledRow>& rows) {
  const std::size_t first_group = rows.size() * kMostSampledRows;
  while (numbers.size() > 2) {
    const auto index = std::isnan(numbers[0]) ? static_cast<std::size_t>(numbers[1]) : 0;
    numbers = numbers.subspan(index > 0 ? 2 : 0);
    const std::size_t terms =
        (index > 0 ? model.other_responses.at(index - 1) : model).terms.size();
    const std::size_t width = terms + model.components.size() + 4;
    if (numbers.size() < width) {
      return;
    }
    const double* first = std::exchange(numbers, numbers.subspan(width)).data();
    const double* last_four = first + width - 4;
    rows.push_back({.terms = {first, first + terms},
                    .response = last_four[0],
                    .probabilities = {first + terms, last_four},
                    .offset = last_four[1],
                    .trials = last_four[2],
                    .response_index = index});
    if (!std::isnan(last_four[3])) {
      rows.back().group = first_group + static_cast<std::size_t>(last_four[3]);
    }
  }
}

Matrix class_overlap(const Site& site, const Request& first, const Request& second) {
  const auto probabilities = [&site](const Request& request, bool weighted) {
    std::vector<double> values;
    const std::size_t k = request.queries.front().k;
    for_each_chunk({&site, 1}, request, 0, [&](const SiteChunk& here) {
      here.classes.classify();
      for (std::size_t unit = 0; unit < here.chunk.units(); ++unit) {
        const double weight = here.chunk.unit_weights()[unit];
        for (std::size_t j = 0; j < k && weight > 0; ++j) {
          values.push_back(here.classes.posterior()[j][unit] * (weighted ? weight : 1));
        }
      }
    });
    return matrix_from(values.data(), k, values.size() / k);
  };
  return probabilities(first, true).lazyProduct(probabilities(second, false).transpose());
}

std::vector<std::size_t> find_unusual_rows(const std::vector<Site>& sites, const Request& request,
                                           std::size_t response,
                                           std::optional<std::size_t> predictor) {
  std::vector<std::size_t> rows;
  Workspace workspace;
  for_each_chunk(sites, request, 1 + response, [&](const SiteChunk& here) {
    here.classes.classify();
    workspace.reset();
    Residuals residuals(here.query, here.chunk, here.classes, workspace);
    residuals.find();
    for (std::size_t row = here.begin; row < here.end; ++row) {
      const std::size_t place = row - here.chunk.first_row();
      if (predictor ? residuals.is_far(place, *predictor) : residuals.is_outlier(place)) {
        rows.push_back(here.in_sites(row));
      }
    }
  });
  return rows;
}

}  // namespace wmlr
