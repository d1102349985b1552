// The sums behind a table of class profiles, wherever the rows are.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyse/questions/classed_rows.hpp"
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
  void add_rows(const std::string& name, ResultTable& table) const;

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

// It has no rows yet.
ResultTable profile_table(std::size_t classes);

[[noreturn]] void refuse_mixed_types(const std::string& column);
void require_few_levels(const std::string& column, std::size_t levels);

}  // namespace wmlr
