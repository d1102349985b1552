// The rows or groups of several sources, each with its class probabilities and some other columns.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analyse/predict/scored_rows.hpp"
#include "analyse/questions/classed_rows.hpp"
#include "data/table/plain_columns.hpp"
#include "estimate/optimize/algebra.hpp"

namespace wmlr {

// Only the units that have a response. The model must outlive it.
class ClassedUnits {
 public:
  // Throws InputError if a column varies within a group.
  ClassedUnits(const Model& model, const std::vector<Source>& sources,
               std::vector<PlainColumn> wanted, const ReadOptions& options);

  const Model& model() const { return model_; }

  // The same units under a model that differs only in its estimates.
  struct Classes {
    Matrix probabilities;
    Vector log_likelihoods;
  };
  Classes under(const Model& other);

  Matrix probabilities;              // A row for each unit.
  Vector weights;                    // A survey's have the mean 1.
  std::vector<PlainColumn> columns;  // With a value for each unit, and levels in rising order.

 private:
  const Model& model_;
  ReadOptions options_;
  std::vector<std::unique_ptr<ScoredRows>> sites_;
};

// Throws InputError, naming the column, if it has two values in one unit.
std::vector<double> values_by_unit(const PlainColumn& column, const ClassedRows& rows);

// Adds one source's values to those of the sources before it, whose levels may differ.
void append_values(const PlainColumn& more, PlainColumn& all);

// In the order of their numbers if all are numbers, and otherwise in byte order.
void sort_levels(std::vector<std::string>& levels);

}  // namespace wmlr
