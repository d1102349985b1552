// Relating a model's classes to columns outside it, with a correction for errors of classification.
// docs/outcomes.md has the method and what it assumes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wmlr/questions.hpp"

namespace wmlr {

/// kAuto is BCH, but ML for shares that are adjusted for covariates.
enum class ThreeStep : std::uint8_t { kAuto, kBch, kMl };

/// "auto", "bch" or "ml".
ThreeStep parse_three_step(std::string_view name);

struct OutcomeOptions {
  std::string column;                    ///< "factor(a)" takes numbers as levels.
  std::vector<std::string> adjust = {};  ///< Columns that have one effect in all classes.
  ThreeStep method = ThreeStep::kAuto;
};

/// The mean of a number, or the share of one level, in each class.
struct OutcomeMeans {
  std::string level;  ///< Empty for a number.
  std::vector<double> means = {};
  std::vector<ErrorInterval> intervals = {};  ///< At Model::level.
  std::vector<double> uncorrected = {};       ///< Weighted by class probability, and not adjusted.
};

/// Wald's test that two classes have the same mean, or the same shares.
struct PairTest {
  std::size_t first = 0;  ///< From 1.
  std::size_t second = 0;
  double p_value = 1;
};

struct ClassOutcome {
  OutcomeOptions options;   ///< With the method that was used.
  double observations = 0;  ///< The rows or groups that have every column.

  /// One for a number, one for the second of two levels, or else one for each level.
  std::vector<OutcomeMeans> lines = {};

  double statistic = 0;  ///< Wald's χ², that all classes are alike.
  std::size_t df = 0;
  double p_value = 1;
  std::vector<PairTest> pairs = {};

  std::vector<std::string> notes = {};
  std::vector<std::string> names = {};  ///< Of the classes, if they have any.
};

/// Each source is one site. With groups, each column must be constant within a group.
ClassOutcome class_outcome(const Model& model, const std::vector<Source>& sources,
                           const OutcomeOptions& options, const Observer& observer = {});

ResultTable table_of(const ClassOutcome& outcome);
std::string to_json(const ClassOutcome& outcome);

/// How columns predict the class: a multinomial regression by ML, against component 1.
ResultTable class_covariates(const Model& model, const std::vector<Source>& sources,
                             const std::vector<std::string>& columns,
                             const Observer& observer = {});

}  // namespace wmlr
