#include "analyse/predict/other_responses.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "analyse/predict/evidence.hpp"

namespace wmlr {

OtherResponses::OtherResponses(const Model& model, const ScoringRows& rows)
    : k_(model.components.size()) {
  for (const Design& design : rows.other_responses) {
    const Model& own = model.other_responses[each_.size()];
    ScoringRows view{{design.rows(), design.columns(), {std::shared_ptr<void>(), design.tile(0)}},
                     rows.source_row,
                     rows.source_rows,
                     {},
                     expand_terms(own.specification, own.schema)};
    view.design.weights = design.weights;
    view.design.group_starts = design.group_starts;
    add_evidence(each_.emplace_back(own, std::move(view)));
  }
}

// A prior that allows one class alone gives the density in that class, however small it is.
void OtherResponses::add_evidence(const ScoredRows& rows) {
  log_densities_.resize(rows.units() * k_);
  counts_.resize(rows.units());
  const Evidence none(rows.model());
  Evidence seen = none;
  Evidence in_class = none;
  std::vector<ClassAtRow> laws(k_);
  std::vector<double> logs(k_);
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    seen = none;
    const std::int32_t before = counts_[unit];
    for (std::size_t row = rows.first_row(unit); row < rows.first_row(unit + 1); ++row) {
      const double copies = rows.grouped() ? rows.weight(row) : 1;
      if (std::isnan(rows.response(row)) || copies == 0) {
        continue;
      }
      for (std::size_t j = 0; j < k_; ++j) {
        laws[j] = rows.class_at_row(row, j);
      }
      seen.add_row(rows.response(row), laws, copies);
      ++counts_[unit];
    }
    for (std::size_t j = 0; j < k_ && counts_[unit] > before; ++j) {
      std::ranges::fill(logs, -HUGE_VAL);
      logs[j] = 0;
      in_class.restart(logs);
      in_class.add(seen);
      log_densities_[unit * k_ + j] += in_class.classify(logs);
    }
  }
}

}  // namespace wmlr
