#include "fit/sample.hpp"

#include "passes/diagnostics.hpp"

namespace wmlr {
namespace {

// One row of each `stride` in turn, at a place that varies, so that no period in the data shows.
class Picker {
 public:
  explicit Picker(std::size_t stride) : stride_(stride), next_(random_.below(stride)) {}

  std::size_t next() const { return next_; }
  void advance() { next_ = (next_ / stride_ + 1) * stride_ + random_.below(stride_); }

 private:
  Random random_{1};
  std::size_t stride_;
  std::size_t next_;
};

SampledRow copy_sampled(const Design& design, std::size_t row, const Terms& terms,
                        const Family& family) {
  const auto outcome = [&](Outcome which) {
    return design.at(row, design.columns() - 1 - static_cast<std::size_t>(which));
  };
  // Any extra but the known classes comes with a column for y itself.
  const bool has_outcomes = terms.extras.size() > (terms.known_classes > 0 ? 1 : 0);
  SampledRow sampled{
      std::vector<double>(terms.intercept ? 1 : 0, 1.0),
      outcome(has_outcomes ? Outcome::kResponse : Outcome::kWorking),
      {},
      terms.offset ? design.at(row, Shape::of(terms).first_extra() + *terms.offset) : 0,
      family.has_trials() ? outcome(Outcome::kTrials) : 1};
  for (std::size_t column = 0; column < terms.predictors.size(); ++column) {
    sampled.terms.push_back(design.at(row, column));
  }
  return sampled;
}

// Calls visit(design, chunk, classes, rows before this site, the chunk's first row and its end) for
// every chunk of every site. The chunk is not yet classified.
template <typename Visit>
void for_each_chunk(const std::vector<Site>& sites, const Request& request, const Visit& visit) {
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

}  // namespace

std::vector<SampledRow> sample_rows(const std::vector<Site>& sites, const Request& request,
                                    const Terms& terms) {
  std::size_t rows = 0;
  for (const Site& site : sites) {
    rows += site.rows().design().rows();
  }
  Picker picker(round_up(rows, kMostSampledRows) / kMostSampledRows);
  std::vector<SampledRow> sample;
  for_each_chunk(
      sites, request,
      [&](const Design& design, const Chunk& chunk, Classifier& classes, std::size_t offset,
          std::size_t /*begin*/, std::size_t end) {
        if (picker.next() < offset + end) {
          classes.classify();
        }
        for (; picker.next() < offset + end; picker.advance()) {
          const std::size_t row = picker.next() - offset;
          sample.push_back(copy_sampled(design, row, terms, request.queries.front().family()));
          for (std::size_t j = 0; j < request.queries.front().k; ++j) {
            sample.back().probabilities.push_back(
                classes.row_posterior()[j][row - chunk.first_row()]);
          }
        }
      });
  return sample;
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
