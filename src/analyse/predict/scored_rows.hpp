// New rows under a model: what follows from their predictors alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "analyse/predict/class_at_row.hpp"
#include "data/table/site_table.hpp"
#include "wmlr/data.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

class OtherResponses;

// Rows are those of the design: complete, and sorted by group. A unit is a set of rows that share a
// class: a group, or else one row.
class ScoredRows {
 public:
  ScoredRows(const Model& model, const Source& source, const ReadOptions& options,
             const std::vector<std::string>& keep = {});
  ScoredRows(const Model& model, ScoringRows rows);

  // The same rows, under a model that differs only in its estimates.
  ScoredRows(const Model& model, ScoredRows&& other) : ScoredRows(model, std::move(other.rows_)) {}

  std::size_t source_rows() const { return rows_.source_rows; }
  std::size_t source_row(std::size_t row) const { return rows_.source_row[row]; }
  const std::vector<Message>& warnings() const { return rows_.warnings; }
  const std::vector<KeptColumn>& kept() const { return rows_.kept; }

  bool grouped() const { return !rows_.design.group_starts.empty(); }
  std::size_t units() const {
    return grouped() ? rows_.design.group_starts.size() - 1 : rows_.design.rows();
  }
  std::size_t first_row(std::size_t unit) const {
    return grouped() ? rows_.design.group_starts[unit] : unit;
  }

  double response(std::size_t row) const { return outcome(row, Outcome::kResponse); }
  double weight(std::size_t row) const {
    return rows_.design.weights.empty() ? 1 : rows_.design.weights[row];
  }
  double group_weight(std::size_t unit) const {
    return rows_.design.group_weights.empty() ? 1 : rows_.design.group_weights[unit];
  }

  std::vector<double> times_of(std::size_t unit) const;  // All 0 without serial noise.

  const Model& model() const { return model_; }
  const Family& family() const { return *family_; }

  // Component j, which is no point mass, at this row.
  ClassAtRow class_at_row(std::size_t row, std::size_t j) const;

  // The logs of the class probabilities before any response is seen, up to a constant.
  void class_log_priors(std::size_t unit, std::span<double> logs) const;

  // The same, plus the log densities of any responses but the first; and how many of those it has.
  void log_priors(std::size_t unit, std::span<double> logs) const;
  std::int32_t other_responses(std::size_t unit) const;

  // If these rows follow `rows_before` others, they get the draws that they would have among them.
  Draws draw(std::uint64_t seed, std::size_t rows_before = 0) const;

  // A design to fit: these rows and groups, without weights, and with a response per source row.
  Design with_responses(const std::vector<double>& responses) const;

  // The same for each of several responses. A row that lacks one goes on lacking it.
  std::vector<Design> with_each_response(const Draws& draws) const;

 private:
  double outcome(std::size_t row, Outcome which) const {
    return rows_.design.at(row, dimensions_.column(which));
  }

  double offset(std::size_t row) const;
  double time(std::size_t row) const;

  // Coefficients beyond the number of columns are an intercept, which comes first.
  double linear_form(const std::vector<double>& coefficients, std::size_t row,
                     std::size_t first_column, std::size_t columns) const;
  void check_class_covariates() const;
  void draw_unit(std::size_t unit, std::size_t label, bool once, Random& random,
                 std::vector<double>& responses) const;

  const Model& model_;
  const Family* family_ = nullptr;
  std::vector<EffectMatrix> effect_factors_;  // Per component, if there are random effects.
  ScoringRows rows_;
  Dimensions dimensions_ = Dimensions::of(rows_.terms);
  std::shared_ptr<const OtherResponses> others_;  // If the model has any.
};

}  // namespace wmlr
