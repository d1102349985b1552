// The sums behind a table of class profiles, wherever the rows are.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyse/questions/classed_rows.hpp"
#include "analyse/questions/misclassification.hpp"
#include "data/table/plain_columns.hpp"
#include "wmlr/questions.hpp"

namespace wmlr {

// The weight of each row in each class, by class.
using ClassWeights = std::vector<std::vector<double>>;
ClassWeights class_weights(const PlainColumn& column, const ClassedRows& rows);

// Of one column. Each sum has an entry for each class.
struct ProfileSums {
  explicit ProfileSums(std::size_t k) : mass(k), first(k), second(k) {}

  void add(const PlainColumn& column, const ClassWeights& weights);
  void add_rows(const std::string& name, const Misclassification& errors, ResultTable& table) const;

  // Classes by levels, or by 0 and 1 if those are a number's only values. Otherwise empty.
  Matrix cells() const;

  // Of a numeric column: near its values, so that a large mean costs no digits. Unless it is given,
  // it is the first of them.
  std::optional<double> origin;
  bool dates = false;
  std::vector<double> mass;
  std::vector<double> first;
  std::vector<double> second;
  std::map<std::string, std::vector<double>> levels;
};

// From names such as "age" and "factor(grade)". Throws InputError if a column comes twice.
std::vector<PlainColumn> columns_to_profile(const std::vector<std::string>& names);

// Whether the class probabilities already allow for the column, so that it needs no correction.
bool is_in_model(const Model& model, const std::string& column);

// With the overlap of the classes, it corrects the columns that are outside the model.
ResultTable profile_table(const Model& model, const std::vector<std::string>& names,
                          const std::vector<ProfileSums>& sums,
                          const std::optional<Matrix>& overlap);

ReadOptions polling(const Observer& observer);  // Which must outlive them.

// Of a source that the model reads too, and that therefore cannot be a pipe.
std::vector<PlainColumn> read_beside_model(const Source& source, std::vector<PlainColumn> columns,
                                           const ReadOptions& options);

[[noreturn]] void refuse_mixed_types(const std::string& column);
void require_few_levels(const std::string& column, std::size_t levels);

}  // namespace wmlr
