// A fitted mixture of linear regressions, and its file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wmlr/data.hpp"

namespace wmlr {

enum class Method : std::uint8_t { kAuto, kWmlr, kEm, kGem, kWmlrPaper };

/// "auto", "wmlr", "em", "gem" or "wmlr-paper".
std::string_view to_string(Method method);
Method parse_method(std::string_view name);

/// What a fit seeks: the likelihood's maximum, or the least 2-Wasserstein distance from the data.
enum class Objective : std::uint8_t { kLikelihood, kWasserstein };

/// Where standard errors come from. A model records which of the others kAuto chose.
enum class Covariance : std::uint8_t {
  kObserved,  ///< The observed information.
  kSandwich,
  kNone,
  kBootstrap,
  kAdjusted,  ///< The observed information, with the degrees of freedom that the fit leaves.
  kRobust,    ///< The larger of that and a sandwich that allows for leverage.
  kAuto,      ///< kAdjusted, unless the sandwich shows that the data needs kRobust.
};

/// "observed", "sandwich", "none", "bootstrap", "adjusted", "robust" or "auto".
std::string_view to_string(Covariance covariance);
Covariance parse_covariance(std::string_view name);

/// What chooses among a range of k. kBootstrap tests each k against the one before it.
enum class Criterion : std::uint8_t { kScore, kBic, kAic, kIcl, kBootstrap };

/// How the covariance of the random effects runs across the components.
enum class RandomCovariance : std::uint8_t { kEach, kCommon, kProportional };

/// Restrictions on the components.
struct Constraints {
  bool symmetric = false;         ///< Two components, +β and −β, with equal weights and noise.
  bool equal_sigma = false;       ///< One noise level for all components.
  std::optional<double> sigma;    ///< A known noise level.
  std::optional<double> df = {};  ///< Known degrees of freedom, for the t family.
  bool equal_shape = false;       ///< All components share each shape of the family, such as df.
  RandomCovariance random_covariance = RandomCovariance::kEach;
};

/// A standard error and a confidence interval. A parameter that is held fixed has error 0, and
/// one that the data cannot estimate has NaN.
struct ErrorInterval {
  double std_error = 0;
  double lower = 0;
  double upper = 0;
  std::optional<double> degrees = {};  ///< Of freedom, if the interval is by Student's t.
};

struct Uncertainty {
  ErrorInterval weight;
  ErrorInterval sigma;
  std::vector<ErrorInterval> coefficients;
  std::vector<ErrorInterval> class_coefficients;
  std::optional<ErrorInterval> df = {};
  std::optional<ErrorInterval> theta = {};
  std::vector<std::vector<ErrorInterval>> random_covariance = {};
  std::vector<ErrorInterval> sigma_coefficients = {};
  std::map<std::string, ErrorInterval> shapes = {};
  std::map<std::string, std::vector<ErrorInterval>> parameter_coefficients = {};
};

struct Component {
  double weight = 0;  ///< With a class formula, the mean over rows or groups.
  double sigma = 0;   ///< The scale of the noise; 0 in a family of counts, and for a point mass.
  std::vector<double> coefficients;        ///< One per term, in the data's units.
  std::vector<double> class_coefficients;  ///< One per class term: log odds against component 1.
  double effective_rows = 0;               ///< The sum over rows of the class probability.
  std::optional<Uncertainty> uncertainty;
  std::optional<double> effective_groups = {};  ///< The same sum over groups, if there are any.
  std::optional<double> df = {};                ///< Of the t family.
  std::optional<double> theta = {};             ///< Of the negative binomial or beta-binomial.
  std::vector<std::vector<double>> random_covariance = {};  ///< A row per Model::random_terms.

  /// Set in the last component of a model with a point mass, whose coefficients are all 0.
  std::optional<double> point_mass = {};

  /// Of log σ, one per Model::sigma_terms. `sigma` is then that at the mean of those terms.
  std::vector<double> sigma_coefficients = {};

  /// Any other shapes of the family by name, such as "skew", "zero_share" or "threshold_2".
  std::map<std::string, double> shapes = {};

  std::string name = {};  ///< Empty unless relabelled() gave one.

  /// As sigma_coefficients, for each of Model::parameter_terms, on the scale of its link.
  std::map<std::string, std::vector<double>> parameter_coefficients = {};
};

/// How well one number of components fits. Lower AIC, BIC, ICL and score are better.
struct Criteria {
  std::size_t k = 0;  ///< A point mass is not counted.
  std::size_t parameters = 0;
  double log_likelihood = 0;
  double aic = 0;
  double bic = 0;
  double icl = 0;      ///< BIC + 2 × entropy.
  double entropy = 0;  ///< −Σ p log p over rows or groups and classes; 0 when every class is sure.
  bool degenerate = false;
  std::optional<double> score = {};  ///< The bounded form of BIC that ranks optima and chooses k.
  std::optional<double> smallest_class = {};     ///< Its share. A point mass is not counted.
  bool small_class = false;                      ///< That is under FitOptions::min_class_size.
  std::optional<double> bootstrap_p_value = {};  ///< Of the likelihood ratio against the k before.
  bool gains_too_little = false;                 ///< See ShapeRow.
  std::optional<double> relative_entropy = {};   ///< 1 − entropy / (n log classes).
};

/// Another optimum that the search found.
struct Rival {
  double log_likelihood = 0;
  std::size_t starts = 0;
  std::optional<double> score = {};
};

struct SearchSummary {
  std::size_t starts = 0;   ///< Independent starts, without the moves from their optima.
  std::size_t reached = 0;  ///< Those that ended at the returned optimum.
  std::size_t failed = 0;   ///< Those that collapsed or met a singular matrix.
  std::vector<Rival> rivals;
};

/// One round of the start that won.
struct Iteration {
  double log_likelihood = 0;
  double step = 0;             ///< The change in parameters, each in its own scale.
  double model_gradient = 0;   ///< The norm of the model's gradient.
  double critic_gradient = 0;  ///< The norm of the critic's gradient; 0 without a critic.
};

struct Communication {
  std::size_t rounds = 0;           ///< Every round, set-up and inference included.
  std::size_t values_per_site = 0;  ///< The numbers that one site sent in all.
};

/// Counts in equal bins from lower to upper. The end bins also hold what lies beyond them.
struct Histogram {
  double lower = 0;
  double upper = 0;
  std::vector<double> counts;
};

/// What a report can show from sums alone.
struct Diagnostics {
  std::vector<Histogram>
      residuals;        ///< Per component: residual / σ, weighted by class probability.
  Histogram certainty;  ///< The largest class probability of each row or group.
  std::vector<double> term_means;
  std::vector<double> term_deviations;

  /// Entry [a][j] sums the probability of class j over the rows or groups that are likeliest of
  /// class a, so line a sums to their number. Empty if a site withheld it.
  std::vector<std::vector<double>> assignments = {};

  /// Per component: each term's mean over the rows, weighted by class probability.
  std::vector<std::vector<double>> class_means = {};
};

struct MissingCells {
  std::string column;
  std::size_t rows = 0;
};

/// The 2-Wasserstein distance from the data to a model, in the units of y, as a critic sees it.
struct DualDistance {
  double estimate = 0;
  double lower = 0;  ///< Of the interval, at Model::level.
  double upper = 0;
  double of_likelihood_fit = 0;        ///< The same estimate for the likelihood's maximum.
  std::size_t witness_components = 0;  ///< Of the richer mixture that defines the critic.
};

/// Of the estimates, in the data's units. One that has no standard error has NaN throughout.
struct CovarianceMatrix {
  std::vector<std::string> parameters;     ///< "age@1", "(sigma)@1", "class:age@2" and the like.
  std::vector<std::vector<double>> lower;  ///< The lower triangle, row by row.
};

/// The refits behind Covariance::kBootstrap.
struct Bootstrap {
  std::size_t replicates = 0;  ///< Those that were used.
  std::size_t failed = 0;      ///< Those that had no fit.
  std::size_t relabelled = 0;  ///< Those whose classes came out in another order.
};

/// The best shape for one k, beside the plain model.
struct ShapeRow {
  std::size_t k = 0;
  std::optional<double> plain_score = {};
  double score = 0;
  std::vector<NamedOption> added = {};  ///< The options that make the shape.

  /// It has a lower score than the chosen fit, but its further classes gain no more for each of
  /// their rows than an imperfect shape would leave to them.
  bool gains_too_little = false;
};

/// How a fit chose the shape that its classes share.
struct ShapeChoice {
  std::string written_family;
  std::vector<NamedOption> added;  ///< What Model::specification has beyond the user's own.
  std::vector<ShapeRow> rows;
};

/// What a fit under differential privacy spent. Such a model's counts are noisy, and its
/// likelihood and criteria are NaN.
struct Privacy {
  double epsilon = 0;
  double delta = 0;
  double rho = 0;  ///< Of zero-concentrated privacy, which adds up over fits.
};

struct Model {
  Method method = Method::kAuto;
  Specification specification;
  Schema schema;
  Constraints constraints;
  std::string response;
  std::vector<std::string> terms;
  std::vector<std::string> shared_terms;
  std::vector<std::string> class_terms;  ///< Empty, or "(Intercept)" and the class formula's terms.
  std::vector<Component> components;     ///< By falling weight, unless an order was set.

  Covariance covariance = Covariance::kObserved;
  double level = 0.95;  ///< Of the intervals.

  Criteria criteria;
  std::vector<Criteria> selection;  ///< One per k, when a range was tried.

  std::size_t rows = 0;
  std::size_t rows_dropped = 0;
  std::vector<MissingCells> missing;
  double observations = 0;  ///< BIC's n: the groups, or else the sum of the row weights.
  std::size_t sites = 0;

  bool converged = false;
  Message termination;  ///< Why the solver stopped.
  std::vector<Message> warnings;
  SearchSummary search;
  std::vector<Iteration> history;
  Communication communication;
  Diagnostics diagnostics;

  std::vector<std::string> random_terms = {};  ///< Those of Specification::random.
  std::vector<std::string> sigma_terms = {};   ///< Empty, or "(Intercept)" and those of log σ.

  Objective objective = Objective::kLikelihood;
  std::optional<DualDistance> distance = {};  ///< With Objective::kWasserstein.

  Criterion criterion = Criterion::kScore;
  std::optional<CovarianceMatrix> covariance_matrix = {};  ///< For up to 1,000 parameters.
  std::optional<Bootstrap> bootstrap = {};

  /// So many of the last `terms` are those of Specification::bends. The file lists them apart.
  std::size_t bend_terms = 0;
  std::optional<ShapeChoice> shape = {};  ///< With Shape::kAuto.
  std::optional<Privacy> privacy = {};
  std::optional<double> participation = {};  ///< Such a fit too has no likelihood and no criteria.

  /// The responses after the first, which this model's own terms and components describe. They have
  /// the same classes. The criteria, search, warnings and covariance matrix here are of them all.
  std::vector<Model> other_responses = {};
  std::vector<double> response_rows = {};  ///< Of several: the weight of the rows that have each.

  /// As sigma_terms, for each other parameter that has a formula.
  std::map<std::string, std::vector<std::string>> parameter_terms = {};
};

std::vector<std::string> response_names(const Model& model);

/// One response as a model of its own: what the whole says of it when the others are not seen.
/// Its criteria and its search remain those of the whole.
Model response_model(const Model& model, std::size_t index);

/// An empty name means the first. Throws InputError if the model has no such response.
std::size_t response_index(const Model& model, std::string_view name);

/// The same model with that response moved to the front. Predictions, curves and effects are of the
/// first response.
Model with_response_first(const Model& model, std::string_view name);

std::string to_json(const Model& model);

/// Throws InputError, naming `origin`, if the text is damaged or from a newer release.
Model model_from_json(std::string_view text, std::string_view origin = "model");

/// Replaces the file in one step, or leaves it as it was.
void save_model(const Model& model, const std::string& path);
Model load_model(const std::string& path);

}  // namespace wmlr
