#include "analyse/predict/by_group.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// For each row its group, numbered in order of first appearance; −1 for a row that says nothing.
std::vector<std::int32_t> groups_of_rows(const Prediction& rows, bool labelled) {
  std::vector<std::int32_t> groups(rows.rows);
  std::vector<std::int32_t> of_label(labelled ? rows.kept[0].cells.levels.size() : 0, -1);
  std::int32_t next = 0;
  for (std::size_t row = 0; row < rows.rows && labelled; ++row) {
    if (const std::int32_t label = rows.kept[0].cells.codes[row]; label >= 0) {
      groups[row] = of_label[label] = of_label[label] < 0 ? next++ : of_label[label];
    } else {
      groups[row] = rows.component[row] < 0 ? -1 : next++;
    }
  }
  return groups;
}

}  // namespace

Prediction gather_groups(Prediction rows, bool labelled) {
  const std::vector<std::int32_t> group_of = groups_of_rows(rows, labelled);
  const auto count =
      static_cast<std::size_t>(group_of.empty() ? 0 : std::ranges::max(group_of) + 1);
  Prediction groups;
  groups.rows = count;
  groups.k = rows.k;
  groups.priors = groups.probabilities = std::vector<double>(count * rows.k, NAN);
  groups.component.assign(count, -1);
  groups.log_likelihood.assign(count, NAN);
  groups.observations = rows.observations;
  groups.warnings = std::move(rows.warnings);
  groups.responses.resize(count);
  groups.by_group = true;
  for (KeptColumn& column : rows.kept) {
    groups.kept.push_back(
        {column.name, {std::vector<std::int32_t>(count, -1), std::move(column.cells.levels)}});
  }
  for (std::size_t row = 0; row < rows.rows; ++row) {
    if (group_of[row] < 0) {
      continue;
    }
    const auto group = static_cast<std::size_t>(group_of[row]);
    for (std::size_t column = 0; column < rows.kept.size(); ++column) {
      std::int32_t& code = groups.kept[column].cells.codes[group];
      const std::int32_t here = rows.kept[column].cells.codes[row];
      if (code >= 0 && here >= 0 && here != code) {
        throw InputError(
            fmt::format("[[--by-group]] has one line for each group, but the column {} varies "
                        "within one, at row {}",
                        quote(rows.kept[column].name), row + 1));
      }
      code = std::max(code, here);
    }
    if (rows.component[row] >= 0) {
      std::copy_n(&rows.priors[row * rows.k], rows.k, &groups.priors[group * rows.k]);
      std::copy_n(&rows.probabilities[row * rows.k], rows.k, &groups.probabilities[group * rows.k]);
      groups.component[group] = rows.component[row];
      groups.responses[group] = rows.responses[row];
    }
    if (double& sum = groups.log_likelihood[group]; !std::isnan(rows.log_likelihood[row])) {
      sum = (std::isnan(sum) ? 0 : sum) + rows.log_likelihood[row];
    }
  }
  return groups;
}

}  // namespace wmlr
