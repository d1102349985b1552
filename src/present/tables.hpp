// A model's tables, as data and in words. One that the model holds nothing for has no rows.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "wmlr/questions.hpp"

namespace wmlr::report {

ResultTable differences_table(const Model& model);
ResultTable classes_table(const Model& model);
ResultTable means_table(const Model& model);
ResultTable response_means_table(const Model& model);
ResultTable criteria_table(const Model& model);  // Its last column holds marks, such as "chosen".

std::size_t rows_of(const ResultTable& table);

// The headings, and then each row.
std::vector<std::vector<std::string>> lines_of(const ResultTable& table);

std::string p_value_text(double p_value);
std::string p_clause(double p_value);  // "p = 0.031" or "p < 0.001".

// The first `left` columns are flush left and the others flush right. An empty line stays empty.
std::string aligned(std::vector<std::vector<std::string>> lines, std::size_t left = 1);

// For help.
std::string table_names();
std::string format_names();

}  // namespace wmlr::report
