// Questions about a fitted model: tests, curves, who is in each class, and tables for a paper.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

/// How a number is shown to people. CSV always has every digit.
enum class Digits : std::uint8_t { kFour, kAll, kTwoDecimals, kShare, kPValue };

struct ResultColumn {
  std::string name;     ///< For programs: "std_error".
  std::string heading;  ///< For people: "Std. error".
  std::variant<std::vector<double>, std::vector<std::string>> cells;  ///< NaN or "" is empty.
  Digits digits = Digits::kFour;
};

/// Its columns have one length. Components are numbered from 1.
struct ResultTable {
  std::string title;
  std::vector<ResultColumn> columns = {};
  std::vector<std::string> notes = {};
};

/// One of "estimates", "coefficients", "differences", "classes", "means", "criteria" and
/// "covariance". Throws InputError, with the reason, if the model lacks what it needs.
ResultTable table_of(const Model& model, std::string_view name);

/// As "text", "csv", "markdown", "latex" or "html". In each, names from the data stay text.
std::string format_table(const ResultTable& table, std::string_view format = "text");

struct HypothesisTest {
  std::string hypothesis;
  double statistic = 0;  ///< Wald's χ².
  std::size_t df = 0;
  double p_value = 1;

  /// Of a single equation: its left side less its right, with an interval at Model::level.
  std::optional<double> estimate = {};
  std::optional<ErrorInterval> interval = {};

  std::vector<Message> warnings = {};

  /// The hypothesis is exp() of something. The test is then that it is 1, and the interval is
  /// found on the log scale.
  bool is_ratio = false;
};

/// Such as "x@1 = x@2", "a@1 / b@1" or "region". docs/questions.md has the rules.
HypothesisTest wald_test(const Model& model, std::string_view hypothesis);

ResultTable table_of(const HypothesisTest& test);
std::string to_json(const HypothesisTest& test);

struct CurveOptions {
  std::string along = {};  ///< A column that the formula uses.
  std::optional<double> lowest = {};
  std::optional<double> highest = {};
  std::size_t points = 21;
  std::vector<std::string> at = {};  ///< Where other columns are held: "sex=male".
  std::optional<double> level = {};  ///< Of the band; by default the model's.
  bool original_scale = false;       ///< The means are of y, where the response is such as log(y).
  bool dates = false;                ///< `along` is in days since 1970, and is shown as dates.
  std::string response = {};         ///< Which of several; by default the first.
};

/// Each class's mean, with a pointwise confidence band. Sources supply the means of numeric columns
/// and the range of each class's rows, where the options leave those open.
ResultTable class_curves(const Model& model, const CurveOptions& options,
                         const std::vector<Source>& sources = {});

/// Each class's observed and fitted mean response at up to `points` places along a column.
ResultTable class_trajectories(const Model& model, const std::vector<Source>& sources,
                               const std::string& along, std::size_t points = 12,
                               const Observer& observer = {});

/// Of the columns that a model does not use, for errors of classification.
enum class Correction : std::uint8_t { kThreeStep, kNone };

/// The mean and deviation, or the levels' shares, of any columns in each class. "factor(a)" takes
/// numbers as levels. Each source adds its sums.
ResultTable class_profiles(const Model& model, const std::vector<Source>& sources,
                           const std::vector<std::string>& columns, const Observer& observer = {},
                           Correction correction = Correction::kThreeStep);

/// The average change in the mean response with each column, overall and in each class. Without
/// `columns`, it takes all that the model's terms use.
ResultTable marginal_effects(const Model& model, const std::vector<Source>& sources,
                             const std::vector<std::string>& columns = {},
                             const Observer& observer = {});

/// The same fit with its classes in another order, or with names. `order` lists their present
/// numbers, without any point mass, and `names` follow the new order. Either may be empty.
Fit relabelled(Fit fit, std::vector<std::size_t> order, const std::vector<std::string>& names = {});

}  // namespace wmlr
