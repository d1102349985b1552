// Fitting a mixture of linear regressions to the rows of one or more sites.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "wmlr/data.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

inline constexpr std::size_t kMaxComponents = 50;

/// As FitOptions::k: try 1, 2, 3 and so on, until more classes do not help.
inline constexpr std::size_t kChooseK = 0;

/// Whether a fit may add a shape that the classes share, such as skewed noise or a bend.
enum class Shape : std::uint8_t { kAuto, kPlain };

struct FitOptions {
  std::size_t k = kChooseK;
  std::optional<std::size_t> k_max;  ///< Try k..k_max and choose by `criterion`.
  Method method = Method::kAuto;
  Constraints constraints;

  std::optional<std::size_t> starts;          ///< Exactly this many starts, and no further search.
  std::optional<Model> start;                 ///< Start here; alone, unless `starts` asks for more.
  std::optional<std::size_t> max_iterations;  ///< Per start: 1,000, or 300 for kWmlrPaper.
  double tolerance = 1e-7;  ///< Stop at this change in parameters, each in its own scale.
  double lambda = 0.41;     ///< The penalty of kWmlrPaper.
  std::uint64_t seed = 1;

  Covariance covariance = Covariance::kAuto;
  double level = 0.95;  ///< Of the intervals.

  std::size_t threads = 0;  ///< 0 uses every core. The number changes no bit of the result.

  Objective objective = Objective::kLikelihood;
  std::optional<Model> anchor = {};  ///< Its lines are the centre of kWmlrPaper's penalty.

  /// A term that is a combination of earlier ones gets the coefficient 0, in place of an error.
  bool drop_redundant = false;

  Criterion criterion = Criterion::kScore;
  double min_class_size = 0;  ///< For a k to be chosen: a share if under 1, or else rows or groups.
  bool keep_all = false;      ///< Fills Fit::others.
  std::optional<std::size_t> replicates = {};  ///< 200 for bootstrap errors, and 99 for its test.

  std::optional<Shape> shape = {};  ///< Unset: kAuto if the score chooses k, and otherwise kPlain.
  bool keep_family = false;  ///< No shape may replace the normal family. Any other is always kept.

  /// The classes get the numbers and names of those that they are nearest to here. Unset: `start`.
  std::optional<Model> class_order = {};

  /// Each round asks this share of the sources or, of one source, of its groups. Only fit() has it.
  std::optional<double> participation = {};

  /// Throws InputError naming the field, its value and the constraint.
  void validate() const;
};

struct Progress {
  std::string_view stage;  ///< "reading", "set-up", "search", "finish" or "inference".
                           ///< In "bootstrap", `round` of `candidates` replicates are done.
  std::size_t round = 0;
  std::size_t candidates = 0;            ///< The models in this round.
  std::optional<double> log_likelihood;  ///< The best so far.
};

/// Called often, on the calling thread. Return false to stop: the call then throws Interrupted.
using Observer = std::function<bool(const Progress&)>;

/// A row to plot. Its terms are in the order of Model::terms.
struct SampledRow {
  std::vector<double> terms;
  double response = 0;
  std::vector<double> probabilities;
  double offset = 0;
  double trials = 1;  ///< Of a survival time: 1 if its event was seen, and 0 if it is censored.
  std::optional<std::size_t> group = {};  ///< A number that the rows of a short group share.
  std::vector<double> sigma_terms = {};   ///< In the order of Model::sigma_terms.
  std::size_t response_index = 0;         ///< Which of several responses it has, with those terms.
  std::map<std::string, std::vector<double>> parameter_terms = {};  ///< As Model::parameter_terms.
};

struct Fit {
  Model model;
  std::vector<SampledRow> sample;  ///< At most 2,000 for each response. No model file holds them.
  std::vector<Fit> others = {};    ///< With FitOptions::keep_all, the fits of the k not chosen.
};

/// Each source is one site, and the result is the pooled fit.
Fit fit(const std::vector<Source>& sources, const Specification& specification,
        const FitOptions& options = {}, const Observer& observer = {});

}  // namespace wmlr
