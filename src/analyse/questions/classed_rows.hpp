// One site's rows, as a model classes them. Rows are those of the source.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analyse/predict/scored_rows.hpp"
#include "data/io/read_options.hpp"
#include "estimate/optimize/algebra.hpp"
#include "wmlr/data.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// Throws InputError if the source lacks the model's column of groups.
ScoredRows rows_to_class(const Model& model, const Source& source, const ReadOptions& options);

class ClassedRows {
 public:
  static constexpr std::size_t kUnclassed = 0;

  explicit ClassedRows(const ScoredRows& rows);  // It knows no weights.
  ClassedRows(const ScoredRows& rows, const Source& source, const ReadOptions& options);

  std::size_t size() const { return unit_.size(); }
  std::size_t classes() const { return k_; }

  // A unit is a group, or else one row. Unit 0 collects the rows that have no response to class
  // them.
  std::size_t units() const { return probabilities_.size() / k_; }
  std::size_t unit(std::size_t row) const { return unit_[row]; }
  std::span<const double> probabilities(std::size_t row) const {
    return {&probabilities_[unit_[row] * k_], k_};
  }

  Matrix by_unit() const;                    // The probabilities, a row for each unit from 1.
  Vector log_likelihoods() const;            // Likewise.
  std::vector<double> unit_weights() const;  // From unit 0, whose weight is 0.

  bool has_response(std::size_t row) const { return has_response_[row]; }
  double weight_in_unit(std::size_t row) const { return within_[row]; }

  // A group's weight is shared among its rows that have a value. A row of unit 0 gets no weight,
  // since nothing is known of its class.
  std::vector<double> weights_for(const std::vector<double>& values) const;

 private:
  std::size_t k_;
  std::vector<double> probabilities_;  // By unit.
  std::vector<double> log_likelihoods_;
  std::vector<std::size_t> unit_;
  std::vector<bool> has_response_;
  std::vector<double> weights_;  // Of each row's unit.
  std::vector<double> within_;   // Of each row in its group.
};

}  // namespace wmlr
