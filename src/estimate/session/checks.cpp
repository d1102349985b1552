#include "estimate/session/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string_view>

#include "estimate/inference/criteria.hpp"
#include "model/formula/plan.hpp"
#include "model/options/idle_options.hpp"
#include "model/options/options.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

bool positive(double value) { return value > 0 && std::isfinite(value); }

// Of a model that the option `flag` gave.
void check_start(std::string_view flag, const Model& start, const Model& model) {
  const auto require_same = [flag](std::string_view what, const auto& given, const auto& needed) {
    if (given != needed) {
      throw InputError(fmt::format("[[{}]] has the {} [{}], but this fit has [{}]", flag, what,
                                   fmt::join(given, ", "), fmt::join(needed, ", ")));
    }
  };
  require_same("family", std::array{start.specification.family},
               std::array{model.specification.family});
  require_same("levels", start.specification.levels, model.specification.levels);
  if (start.specification.point_mass != model.specification.point_mass) {
    throw InputError(fmt::format("[[{}]] and this fit must have the same [[--point-mass]]", flag));
  }
  require_same("terms", start.terms, model.terms);
  if (!start.class_terms.empty() && !model.class_terms.empty()) {
    require_same("class terms", start.class_terms, model.class_terms);
  }
  const std::vector<std::string> names = family_of(model.specification).own_names();
  for (const std::string& name : names) {
    if (!terms_for(name, start).empty() && !terms_for(name, model).empty()) {
      require_same("terms of " + name, terms_for(name, start), terms_for(name, model));
    }
  }
  for (const Component& component : start.components) {
    const auto sound = [](const std::vector<double>& values, std::size_t count) {
      return values.size() == count &&
             std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
    };
    const auto has_sound_formula = [&](const std::string& name) {
      return sound(coefficients_for(name, component),
                   component.point_mass ? 0 : terms_for(name, start).size());
    };
    if (!sound(component.coefficients, start.terms.size()) ||
        !(positive(component.sigma) || component.point_mass ||
          !family_of(model.specification).traits.has_sigma) ||
        std::ranges::any_of(
            component.random_covariance,
            [&](const auto& row) { return !sound(row, component.random_covariance.size()); }) ||
        !sound(component.class_coefficients, start.class_terms.size()) ||
        !std::ranges::all_of(names, has_sound_formula) || !std::isfinite(component.weight)) {
      throw InputError(
          fmt::format("[[{}]] has a component whose numbers are missing or out of range", flag));
    }
  }
}

void check_anchor(const Model& anchor, const Model& model) {
  if (anchor.terms != model.terms) {
    throw InputError(fmt::format("[[--anchor]] has the terms [{}], but this fit has [{}]",
                                 fmt::join(anchor.terms, ", "), fmt::join(model.terms, ", ")));
  }
  for (const Component& component : anchor.components) {
    if (component.coefficients.size() != model.terms.size() ||
        !std::ranges::all_of(component.coefficients, [](double x) { return std::isfinite(x); })) {
      throw InputError(
          "[[--anchor]] has a component whose coefficients are missing or out of range");
    }
  }
}

void check_family(const FitOptions& options, const Terms& terms, const Model& model) {
  const Specification& specification = model.specification;
  const Family& family = family_of(specification);
  const Constraints& constraints = options.constraints;
  if (specification.point_mass && options.k_max.value_or(options.k) == kMaxComponents) {
    throw InputError(fmt::format("[[--point-mass]] is one more class, so [[-k]] must be under {}",
                                 kMaxComponents));
  }
  if ((constraints.symmetric || options.method == Method::kWmlrPaper) &&
      (&family != &normal_family() || !terms.extras.empty() || terms.random_terms() > 0 ||
       !terms.nested.empty() || !terms.formulas.empty() ||
       !Measurement::of(specification).exact())) {
    throw InputError(
        "[[--symmetric]] and [[--method wmlr-paper]] fit plain lines with normal noise, so they "
        "exclude [[--family]], [[--offset]], [[--point-mass]], [[--random]], [[--nested]], "
        "[[--start-classes]], [[--sigma-formula]], [[--rounded-to]] and limits");
  }
  if (constraints.sigma && !model.sigma_terms.empty()) {
    throw InputError("[[--sigma]] fixes the noise level, so it excludes [[--sigma-formula]]");
  }
  if (constraints.df && model.parameter_terms.contains("df")) {
    throw InputError("[[--df]] fixes df, so it excludes a [[--parameter-formula]] for it");
  }
  if (terms.known_classes > 0 && (options.start || options.k != terms.known_classes ||
                                  options.k_max.value_or(options.k) != options.k)) {
    throw InputError(fmt::format(
        "[[--start-classes]] has {0} classes, so it needs [[-k {0}]], and no [[--start]]",
        terms.known_classes));
  }
}

void check_nested(const FitOptions& options, const Terms& terms) {
  if (!terms.nested.empty() && options.k_max.value_or(options.k) != options.k) {
    throw InputError("[[--nested]] names components by number, so [[-k]] cannot be a range");
  }
  std::set<std::pair<std::string, std::size_t>> named;
  for (const NestedTerm& term : terms.nested) {
    for (const std::size_t component : term.components) {
      if (component >= options.k) {
        throw InputError(fmt::format("[[--nested]] names component {}, but [[-k]] is {}",
                                     component + 1, options.k));
      }
      if (!named.emplace(term.name, component).second ||
          std::ranges::count(terms.shared, term.name) > 0) {
        throw InputError(
            fmt::format("'{}' is named twice for component {}, by [[--nested]] or [[--shared]]",
                        term.name, component + 1));
      }
    }
  }
}

}  // namespace

void FitOptions::validate() const {
  FitSettings settings{{}, *this};
  for (const Option& option : options_of(settings)) {
    if (option.check) {
      option.check();
    }
  }
  const auto require_k = [this](std::size_t needed, std::string_view reason) {
    const std::size_t given = k == needed ? k_max.value_or(k) : k;
    require_option(given == needed || (given == kChooseK && k == kChooseK), "-k",
                   static_cast<double>(given), fmt::format("{}{}", needed, reason));
  };
  if (constraints.symmetric) {
    require_k(2, " with [[--symmetric]]");
  }
  refuse_idle_options(*this);
  if (const std::size_t count = replicates.value_or(kTestReplicates);
      criterion == Criterion::kBootstrap &&
      !is_significant(1.0 / static_cast<double>(count + 1), level)) {
    throw InputError(fmt::format(
        "a test at [[--level {}]] could never reject with {} replicates; raise [[--replicates]]",
        level, count));
  }
  if (anchor) {
    require_k(anchor->components.size(), ", the components of [[--anchor]]");
  }
  if (start) {
    require_k(start->components.size() - (start->specification.point_mass ? 1 : 0),
              ", the components of [[--start]]");
  }
  if (class_order) {
    require_k(class_order->components.size() - (class_order->specification.point_mass ? 1 : 0),
              ", the components of [[--class-order]]");
  }
}

void check_model(const FitOptions& options, const Terms& terms, const Model& model) {
  if (model.terms.empty()) {
    throw InputError("the formula has no terms");
  }
  if (options.constraints.symmetric && !(terms.shared.empty() && terms.class_covariates.empty())) {
    throw InputError(
        "[[--symmetric]] fixes the weights and the signs, so it excludes [[--shared]] and "
        "[[--class-formula]]");
  }
  if (options.criterion == Criterion::kBootstrap && !model.specification.sampling_weights.empty()) {
    throw InputError(
        "[[--criterion bootstrap]] excludes [[--sampling-weights]], because the model cannot draw "
        "a survey");
  }
  if (options.criterion == Criterion::kBootstrap && family_of(model.specification).has_events()) {
    throw InputError(
        "[[--criterion bootstrap]] excludes Surv(time, event), because the model cannot draw when "
        "a row is censored");
  }
  refuse_idle_options(options, model.specification, terms);
  check_family(options, terms, model);
  check_nested(options, terms);
  const bool sigma_tied = !family_of(model.specification).traits.has_sigma ||
                          options.constraints.equal_sigma || options.constraints.sigma;
  const bool shapes_tied =
      options.constraints.equal_shape ||
      std::ranges::all_of(family_of(model.specification).traits.shapes, &ShapeParameter::shared);
  if (terms.shared.size() == model.terms.size() && sigma_tied && shapes_tied &&
      (terms.random_terms() == 0 ||
       options.constraints.random_covariance == RandomCovariance::kCommon) &&
      options.k_max.value_or(options.k) > 1) {
    throw InputError(
        "[[--shared]] names every term and the noise level is common, so the components cannot "
        "differ");
  }
  if (options.anchor) {
    check_anchor(*options.anchor, model);
  }
  if (options.start) {
    check_start("--start", *options.start, model);
  }
  if (options.class_order) {
    check_start("--class-order", *options.class_order, model);
  }
}

void check_magnitudes(const Terms& terms, std::span<const double> sums) {
  std::vector<std::string> names = terms.predictors;
  names.insert(names.end(), terms.class_covariates.begin(), terms.class_covariates.end());
  std::ranges::copy(terms.parameter_terms(), std::back_inserter(names));
  names.insert(names.end(), terms.effects.begin(), terms.effects.end());
  names.insert(names.end(), terms.time.empty() ? 0 : 1, terms.time);
  names.insert(names.end(), terms.extras.begin(), terms.extras.end());
  names.push_back(terms.response);
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (!(std::abs(sums[column]) < 1e200)) {
      throw InputError(
          fmt::format("the values of '{}' are too large to square; rescale it", names[column]));
    }
    if (sums[column] != 0 && std::abs(sums[column]) < 1e-130) {
      throw InputError(
          fmt::format("the values of '{}' are too small to square; rescale it", names[column]));
    }
  }
}

void check_identified(const Terms& terms, const Totals& totals, FitOptions& options, Model& model) {
  const Specification& specification = model.specification;
  if (specification.point_mass &&
      (totals.values.at_point == 0 || totals.values.at_point >= 1 - 1e-12)) {
    throw InputError(fmt::format("[[--point-mass]] is {}, but {} row has that response",
                                 *specification.point_mass,
                                 totals.values.at_point == 0 ? "no" : "every"));
  }
  const double mean = totals.centre[Dimensions::of(terms).column(Outcome::kResponse)];
  for (const std::optional<double> limit : {specification.lower_limit, specification.upper_limit}) {
    if (limit && std::abs(mean - *limit) <= 1e-12 * std::abs(mean)) {
      throw InputError(fmt::format("every response is at or beyond the limit {}", *limit));
    }
  }
  if (!terms.time.empty() && totals.weight <= totals.units) {
    throw InputError("[[--serial]] needs groups of several rows, but each has one");
  }
  // The spread of a count follows from its mean, so even one row shows an effect.
  const Family& family = family_of(specification);
  const bool shows_effects = family.traits.domain == Domain::kCounts &&
                             !(family.has_trials() && trials_name(specification).empty());
  if (terms.random_terms() > 0 && !shows_effects &&
      totals.weight <= static_cast<double>(terms.random_terms()) * totals.units) {
    throw InputError(
        fmt::format("the effects cannot be told from the noise: [[--random]] needs over {} rows in "
                    "a group, and the mean is {:.3g}",
                    terms.random_terms(), totals.weight / totals.units));
  }
  if (family.has_events() && totals.centre[Dimensions::of(terms).column(Outcome::kTrials)] == 0) {
    throw InputError("the model cannot be identified, since every time is censored");
  }
  // One class of these can give its levels any probabilities.
  const bool is_saturated =
      family.is_ordinal() || (family.has_trials() && trials_name(specification).empty());
  if (!is_saturated || !terms.predictors.empty() || totals.grouped) {
    return;
  }
  if (options.k > 1 || specification.point_mass) {
    throw InputError(fmt::format(
        "a mixture cannot be identified, since any mixture of {} responses without predictors is "
        "one such response; add [[--group]]{}, or use [[-k 1]]",
        family.is_ordinal() ? "ordinal" : "0/1", family.is_ordinal() ? "" : " or [[--trials]]"));
  }
  if (options.k_max > 1) {
    model.warnings.push_back({"unidentified-mixture", {}});
    options.k_max = 1;
  }
}

// Each component needs a row per coefficient of its own, one more for its noise, and a group.
std::size_t most_components(const FitOptions& options, const Terms& terms, const Totals& totals) {
  const std::size_t all = terms.predictors.size() + (terms.intercept ? 1 : 0);
  const std::size_t common = options.constraints.symmetric ? all : terms.shared.size();
  const std::size_t each = all - common + 1;
  const auto rows = std::max(totals.rows, static_cast<std::size_t>(std::min(totals.weight, 1e15)));
  if (rows < common + options.k * each) {
    throw InputError(fmt::format(
        "too few rows for [[-k {}]]: {} terms need at least {} complete rows, and the data has {}",
        options.k, all, common + options.k * each, rows));
  }
  const auto groups = totals.grouped ? static_cast<std::size_t>(totals.units) : rows;
  if (groups < options.k) {
    throw InputError(
        fmt::format("too few groups for [[-k {}]]: the data has {}", options.k, groups));
  }
  return std::min((rows - common) / each, groups);
}

}  // namespace wmlr
