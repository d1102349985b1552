// A test of fit: does this model describe this data?
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

struct CheckOptions {
  std::size_t threads = 0;  ///< 0 uses every core. The number changes no bit of the result.
};

/// One way in which the data departs from the model.
struct Finding {
  /// "bend", "interaction", "noise-follows-term", "weights-follow-term", "heavy-tails",
  /// "missing-class", "skew", "dispersion", "dependence", "outliers" or "rating-scale"; "line",
  /// "noise" or "weights"; or "linked-responses".
  std::string kind;
  std::size_t component = 0;  ///< From 1, as in the summary; 0 if it is of no one class.
  std::string term;           ///< Empty if it names none.
  double p_value = 1;         ///< Given the findings before it, and corrected for all those tried.
  std::string text;
  Message remedy;
};

/// Where one quantile of the response would have to go, in one slice of the rows.
struct MassMove {
  double at = 0;     ///< The slice's mean of Check::sliced_by.
  double level = 0;  ///< The quantile's, from 0 to 1.
  double from = 0;   ///< The data's.
  double to = 0;     ///< The model's.
};

struct Check {
  std::string formula;
  std::string response;
  std::size_t rows = 0;
  bool fitting_data = false;  ///< Whether these are the rows to which the model was fitted.

  double statistic = 0;  ///< χ².
  std::size_t df = 0;
  double p_value = 1;

  /// The 2-Wasserstein distance between the data's and the model's laws of y given x, in the units
  /// of y. It may err low. A binary response has none, and nor has noise of infinite variance.
  std::optional<double> distance;
  std::optional<double> chance_distance;  ///< What chance alone could show in so many rows.
  std::optional<double> noise;            ///< The model's standard deviation within a class.

  std::vector<Finding> findings;  ///< The strongest first. All but outliers need p_value < 0.05.
  std::string sliced_by;          ///< A term, or empty if the model has none.
  std::vector<MassMove> moves;
  std::vector<Message> warnings;

  /// √((χ² − df)/rows): the shift of every row, as a share of its noise, that gives such a χ².
  double misfit = 0;
};

/// Each source is one site. Throws InputError if the data does not suit the model, or is too small.
Check check(const Model& model, const std::vector<Source>& sources,
            const CheckOptions& options = {}, const Observer& observer = {});

std::string to_json(const Check& check);

/// What the command prints. It leaves out the warnings.
std::string summary(const Check& check, const OptionStyle& style = as_flag);

/// One page that works offline.
std::string html_report(const Check& check);

/// The page of wmlr/report.hpp, with the check as one more section.
std::string html_report(const Model& model, const std::vector<SampledRow>& sample,
                        const Check& check);

}  // namespace wmlr
