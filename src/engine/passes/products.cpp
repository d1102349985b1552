#include "engine/passes/products.hpp"

#include "engine/passes/mixture_sums.hpp"

namespace wmlr {

std::vector<Products> products_in(const Query& query, const Shape& shape) {
  std::vector<Products> all;
  if (query.kind == QueryKind::kStatistics) {
    const std::size_t first = MixtureLayout(query, shape).grams;
    for (std::size_t j = 0; j < query.regressions(); ++j) {
      all.push_back({first + j * triangle(shape.term_width()), {{0, 0, shape.predictors}}});
    }
  } else if (query.kind == QueryKind::kInformation || query.kind == QueryKind::kScores ||
             query.kind == QueryKind::kSurveyScores) {
    std::vector<Products::Run>& runs = all.emplace_back().runs;
    const std::size_t width = score_width(query, shape);
    for (std::size_t j = 0; j < query.k; ++j) {
      runs.push_back({j * width, 0, shape.predictors});
      runs.push_back({(j + 1) * width - shape.class_width(), shape.predictors, shape.covariates});
    }
  }
  return all;
}

}  // namespace wmlr
