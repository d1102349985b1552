// Scoring new rows under a fitted model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

struct PredictOptions {
  std::optional<double> level = {};    ///< Asks for prediction intervals that cover this share.
  std::size_t threads = 0;             ///< 0 uses every core.
  std::vector<std::string> keep = {};  ///< Columns of the source to copy, such as an id.
  bool by_group = false;               ///< One entry for each group, in place of each row.
  bool mark = false;                   ///< Fills Prediction::responses, as those two also do.

  /// Where the response is such as log(y): means, intervals, quantiles and variances are of y.
  bool original_scale = false;

  std::vector<double> quantiles = {};  ///< The probabilities of Prediction::quantiles.
  bool cdf = false;                    ///< These three fill the members of their names.
  bool variance = false;
  bool random_effects = false;

  /// Which of several responses to forecast; by default the first. The classes rest on them all.
  std::string response = {};

  bool marks() const { return mark || by_group || !keep.empty(); }

  /// Throws InputError naming the field, its value and the constraint.
  void validate() const;
};

/// A column of the source, as text.
struct KeptColumn {
  std::string name;
  Labels cells;
};

/// One entry per row of the source, in its order. Where there is one per component too, row i and
/// component j are at i * k + j. A row that lacks a predictor, class covariate, offset or number of
/// trials has NaN in all. Means are on the response's scale: for a binomial, successes.
struct Prediction {
  std::size_t rows = 0;
  std::size_t k = 0;  ///< A point mass is counted, and is the last.

  /// The mixture's mean and central interval. They never use the row's own response. In a model
  /// with groups they use the responses of the other rows of its group. An interval of counts has
  /// whole ends, and covers at least its level.
  std::vector<double> mean;
  std::vector<double> lower;  ///< Empty unless a level was asked for.
  std::vector<double> upper;

  std::vector<double> component_means;  ///< Each class's curve, without random effects.
  std::vector<double> priors;           ///< The class probabilities without any response.
  std::vector<double> probabilities;    ///< Given the responses that the row or its group has.
  std::vector<std::int32_t> component;  ///< The most probable, from 0; −1 if the row is missing.

  /// The log density of the response, times the row's weight, or NaN without a response. In a group
  /// it is given the group's earlier rows, by time if the noise is serial, so that the entries sum
  /// to the log-likelihood. Sampling weights are first scaled to a mean of 1, as in a fit.
  std::vector<double> log_likelihood;
  double observations = 0;  ///< BIC's n for that sum: the groups, or else the sum of the weights.

  std::vector<Message> warnings = {};  ///< Of a file that may have been misread.

  /// The group's own curve: each class's, plus the effects that all the group's responses suggest,
  /// averaged by `probabilities`. Empty unless the model has random effects. It includes any serial
  /// noise.
  std::vector<double> own_curve = {};

  /// The responses behind `probabilities`: the row's own, or all those of its group. With none, the
  /// class is only the likeliest before any response is seen. Empty unless it was asked for.
  std::vector<std::int32_t> responses = {};

  std::vector<KeptColumn> kept = {};

  /// If set, the entries are groups in order of first appearance, and `kept` begins with their
  /// labels. Means, intervals and curves are then empty.
  bool by_group = false;

  /// Of the law that gives `mean`, and empty unless they were asked for: a row's quantiles side by
  /// side, the chance of a response up to the row's own, and the variance.
  std::vector<double> quantiles = {};
  std::vector<double> cdf = {};
  std::vector<double> variance = {};

  /// Those of `own_curve`, one per Model::random_terms. Empty unless they were asked for.
  std::vector<double> random_effects = {};
};

/// The source needs the predictors, class covariates and offset. The response and the columns of
/// groups and weights are used if it has them. Without the model's column of trials each row is one
/// trial, and the response is not used. Throws InputError on a level that the fit did not see.
Prediction predict(const Model& model, const Source& source, const PredictOptions& options = {},
                   const Observer& observer = {});

struct Draws {
  std::vector<double> response;         ///< NaN for a row with a missing predictor.
  std::vector<std::int32_t> component;  ///< From 0; −1 for such a row.
  std::vector<std::vector<double>> other_responses = {};  ///< Those after the first.
};

/// Draws a class and any random effects for each row or group, then a response for each row.
Draws draw_responses(const Model& model, const Source& source, std::uint64_t seed);

}  // namespace wmlr
