#include "model/options/idle_options.hpp"

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "model/families/family.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Such as: --df has no effect without --family t.
void refuse_idle(bool given, std::string_view flag, bool has_effect, std::string_view when) {
  if (given && !has_effect) {
    throw InputError(fmt::format("[[{}]] has no effect {}", flag, when));
  }
}

std::string with_no_noise_level(const Family& family) {
  return fmt::format("with [[--family {}]], which has no noise level", family.traits.name);
}

}  // namespace

void refuse_idle_options(const FitOptions& options) {
  const FitOptions usual;
  const bool paper = options.method == Method::kWmlrPaper;
  refuse_idle(
      options.lambda != usual.lambda, "--lambda", paper,
      "without [[--method wmlr-paper]]; it is no lasso or ridge penalty, and wmlr has neither");

  const bool range = options.k_max.has_value() || options.k == kChooseK;
  const std::string_view for_one_k = "without a range of [[-k]]";
  refuse_idle(options.criterion != usual.criterion, "--criterion", range, for_one_k);
  refuse_idle(options.min_class_size > 0, "--min-class-size", range, for_one_k);
  refuse_idle(options.keep_all, "--keep-all", range, for_one_k);

  const bool tests_k = options.criterion == Criterion::kBootstrap;
  refuse_idle(options.replicates.has_value(), "--replicates",
              tests_k || options.covariance == Covariance::kBootstrap,
              "without [[--covariance bootstrap]] or [[--criterion bootstrap]]");
  // A Wasserstein fit has no standard errors, but its distance has an interval.
  refuse_idle(options.level != usual.level, "--level",
              (options.covariance != Covariance::kNone && !paper) || tests_k ||
                  options.objective == Objective::kWasserstein,
              "with [[--covariance none]] or [[--method wmlr-paper]], which give no intervals");
}

void refuse_idle_options(const FitOptions& options, const Specification& specification,
                         const Terms& terms) {
  const Family& family = family_of(specification);
  const Constraints& constraints = options.constraints;
  refuse_idle(constraints.df.has_value(), "--df", &family == &t_family(), "without [[--family t]]");
  refuse_idle(constraints.equal_shape, "--equal-shape",
              !family.traits.shapes.empty() || !terms.formulas.empty(),
              fmt::format("with [[--family {}]], which has no shape", family.traits.name));
  const bool noise = family.traits.has_sigma;
  const std::string without_noise = with_no_noise_level(family);
  refuse_idle(constraints.sigma.has_value(), "--sigma", noise, without_noise);
  refuse_idle(constraints.equal_sigma, "--equal-sigma", noise, without_noise);
  refuse_idle(constraints.random_covariance != RandomCovariance::kEach, "--random-covariance",
              terms.random_terms() > 0, "without [[--random]]");
  const std::string_view on_nothing = "when it names no term";
  for (const std::string& name : family.own_names()) {
    refuse_idle(!formula_for(name, specification).empty(),
                name == kSigmaName ? "--sigma-formula" : "--parameter-formula",
                std::ranges::count(terms.formulas, name, &ParameterTerms::name) > 0, on_nothing);
  }
  refuse_idle(!specification.shared.empty(), "--shared", !terms.shared.empty(), on_nothing);
  refuse_idle(!specification.nested.empty(), "--nested", !terms.nested.empty(), on_nothing);
}

void refuse_idle_options(const SimulateOptions& options) {
  const SimulateOptions usual;
  const Family& family = family_named(options.family);
  refuse_idle(options.sigmas != usual.sigmas, "--sigma", family.traits.has_sigma,
              with_no_noise_level(family));
  refuse_idle(options.df != usual.df, "--df", &family == &t_family(), "without [[--family t]]");
  refuse_idle(options.theta != usual.theta, "--theta",
              family.is_discrete() && !family.traits.shapes.empty(),
              "without [[--family negative-binomial]] or [[--family beta-binomial]]");
  refuse_idle(options.outlier_share != usual.outlier_share, "--outlier-share",
              options.noise == NoiseLaw::kOutliers, "without --noise outliers");
  refuse_idle(options.point_mass_weight != usual.point_mass_weight, "--point-mass-weight",
              options.point_mass.has_value(), "without [[--point-mass]]");
}

void refuse_idle_options(const CurveOptions& options, CurveKind kind) {
  const std::string_view on_levels = "along a column that has levels";
  refuse_idle(options.lowest.has_value(), "--lowest", !kind.along_levels, on_levels);
  refuse_idle(options.highest.has_value(), "--highest", !kind.along_levels, on_levels);
  refuse_idle(options.points != CurveOptions().points, "--points", !kind.along_levels, on_levels);
  refuse_idle(options.level.has_value(), "--level", kind.has_band,
              "when the model has no covariance matrix, since there is then no band");
}

}  // namespace wmlr
