#include "analyse/fit_check/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analyse/fit_check/account.hpp"
#include "analyse/fit_check/displacement.hpp"
#include "analyse/fit_check/estimation.hpp"
#include "analyse/questions/effects.hpp"
#include "base/text.hpp"
#include "engine/passes/diagnostics.hpp"
#include "engine/passes/replica.hpp"
#include "engine/passes/slices.hpp"
#include "engine/sites/agreement.hpp"
#include "estimate/inference/unusual_rows.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/session/checks.hpp"
#include "estimate/session/outline.hpp"
#include "estimate/session/totals.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMostFeatures = 2500;
constexpr double kFewestUnits = 20;

// Below these, the test's level has not been measured.
constexpr double kFewUnits = 100;
constexpr double kFewUnitsInClass = 30;

// The noise of R draws adds 1/R to each variance, and the covariance needs many more draws in all
// than there are features.
constexpr double kFewestDraws = 4;
constexpr double kFewestDearDraws = 2;
constexpr double kDearDraw = 5e9;           // The units times the square of the features.
constexpr double kFewestGuardedDraws = 16;  // So that no one person's draws stand out in a level.
constexpr double kDrawsPerFeature = 250;
constexpr double kMostDrawsForCopies = 2e6;  // In all, beyond the fewest of each distinct unit.

// The relative difference within which a log-likelihood is the one that the fit found.
constexpr double kSameLikelihood = 1e-7;

FitOptions options_of_fit(const Model& model) {
  FitOptions options;
  options.k = model.components.size() - (model.specification.point_mass ? 1 : 0);
  options.constraints = model.constraints;
  return options;
}

// The truth of a simulation counts no parameter as estimated.
bool was_estimated(const Model& model) {
  return model.criteria.parameters > 0 && model.observations > 0;
}

// A t law has no variance at 2 degrees of freedom or fewer, which a formula may give to any row.
bool has_distance(const Model& model) {
  return !has_binary_response(model) && !model.parameter_terms.contains("df") &&
         std::ranges::none_of(model.components, [](const Component& component) {
           return !component.point_mass && component.df && *component.df <= 2;
         });
}

bool can_be_transported(const Problem& problem) {
  return (&problem.family == &normal_family() || &problem.family == &t_family()) &&
         problem.formula_of(problem.shape_row()) == nullptr && problem.measurement.exact() &&
         !problem.point_mass && !problem.outline(QueryKind::kDual, 1).couples_rows() &&
         2 * problem.options.k < kMaxComponents;
}

// The account and the witness are fits of their own, for which the rows may be too few or too
// plain. The test stands without them.
bool succeeds(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error&) {
    return false;
  }
  return true;
}

// The sites have erased every feature of these probes.
void warn_of_erased(const std::vector<Probe>& probes, const Matrix& covariance, Check& check) {
  std::vector<std::string> interactions;
  std::size_t others = 0;
  for (const Probe& probe : probes) {
    const auto varies = [&](Index feature) { return covariance(feature, feature) != 0; };
    if (!probe.component || probe.features.empty() || std::ranges::any_of(probe.features, varies)) {
      continue;
    }
    const std::string name = probe.factors[0] + ':' + probe.factors[1];
    if (probe.fault != Fault::kInteraction) {
      ++others;
    } else if (std::ranges::count(interactions, name) == 0) {
      interactions.push_back(name);
    }
  }
  if (!interactions.empty()) {
    check.warnings.push_back({"withheld-interactions", {.terms = interactions}});
  }
  if (others > 0) {
    check.warnings.push_back(
        {"withheld-probes", {.values = {{"count", others}, {"probes", probes.size()}}}});
  }
}

}  // namespace

bool is_fitting_data(const Model& model, std::size_t rows, double weight, double log_likelihood) {
  return was_estimated(model) && rows == model.rows &&
         std::abs(log_likelihood - model.criteria.log_likelihood) <=
             kSameLikelihood * (std::abs(log_likelihood) + weight);
}

void require_released(std::span<const double> sums) {
  if (std::ranges::any_of(sums, [](double sum) { return std::isnan(sum); })) {
    throw InputError("the sites withheld sums that the check needs");
  }
}

CheckSession::CheckSession(const Model& model, const std::vector<Description>& sites,
                           const Specification& whole, bool guarded)
    : model_(model),
      sites_(sites),
      agreed_(std::make_shared<AgreedTerms>(model.schema)),
      guarded_(guarded),
      terms_(expand_terms(model.specification, model.schema)) {
  const Specification& specification = model.specification;
  if (has_groups(specification) && !specification.row_weights.empty()) {
    throw InputError(
        "a model with [[--weights]] inside groups cannot be checked, because one draw cannot stand "
        "for several rows of a group; repeat those rows in the data, and fit again");
  }
  require_sound_sites(whole, sites);
  Model outline;
  record_sites(whole, sites, outline);
  result_.formula = specification.formula;
  result_.response = model.response;
  result_.rows = totals_.rows = outline.rows;
  result_.warnings = outline.warnings;
  totals_.grouped = has_groups(specification);

  terms_.allow_redundancy();  // New rows may lack a level, or hold a term constant.
  request_.dimensions = Dimensions::of(terms_);
  request_.centre.resize(request_.dimensions.columns());
  request_.queries = totals_queries(specification);
}

std::vector<Question> CheckSession::questions() const {
  switch (stage_) {
    case Stage::kAccount:
      return account_->questions();
    case Stage::kWitness:
      return witness_->questions();
    case Stage::kDistance:
      return {{game_->terms(), game_->request()}};
    case Stage::kDone:
      return {};
    default:
      return {{agreed_, request_}};
  }
}

void CheckSession::accept(std::span<const double> sums) {
  if (guarded_) {
    require_released(sums);
  }
  switch (stage_) {
    case Stage::kTotals:
      return take_totals(sums);
    case Stage::kMoments:
      return take_moments(sums);
    case Stage::kTest:
      return take_test(sums);
    case Stage::kSlices:
      return take_slices(sums);
    case Stage::kAccount:
      return take_account(sums);
    case Stage::kWitness:
      return take_witness(sums);
    default:
      return take_distance(sums);
  }
}

void CheckSession::take_totals(std::span<const double> sums) {
  weight_scale_ = read_totals(sums, request_.dimensions, survey(), totals_);
  const std::span<const double> units = sums.subspan(request_.dimensions.width());
  distinct_units_ = units[0];
  unit_squares_ = units[1];
  unit_weight_ = units[2];
  copies_ = survey() ? 1 : unit_squares_ / unit_weight_;
  if (totals_.units < kFewestUnits) {
    throw InputError(fmt::format("a check needs at least {} {}, but the data has {:g}{}",
                                 kFewestUnits, totals_.grouped ? "groups" : "rows", totals_.units,
                                 distinct_units_ >= kFewestUnits
                                     ? ", as each weight counts as so many copies; for relative or "
                                       "survey weights, fit with [[--sampling-weights]]"
                                     : ""));
  }
  request_.centre = totals_.centre;
  check_magnitudes(terms_, request_.centre);
  request_.queries = {spectral_query(Vector::Unit(to_index(request_.dimensions.width()), 0))};
  if (!family_named(model_.specification.family).is_discrete() &&
      Measurement::of(model_.specification).exact()) {
    request_.queries.push_back(levels_query(totals_, request_.dimensions, weight_scale_));
  }
  stage_ = Stage::kMoments;
}

Query CheckSession::drawing_query(QueryKind kind, double draws) const {
  Query query = problem_->query(kind, theta_);
  query.settings.push_back(draws);
  return query;
}

Query CheckSession::misfit_query(double power) const {
  Query query = drawing_query(QueryKind::kMisfit, draws_);
  query.settings.insert(query.settings.end(), {power, guarded_ ? 1.0 : 0.0, survey() ? 0.0 : 1.0});
  const Vector deviations = predictor_deviations(*problem_);
  const Index p = deviations.size();
  for (Index term = 0; term < p; ++term) {
    const double sign = is_indicator(*problem_, to_size(term)) ? -1 : 1;
    query.settings.push_back(deviations[term] > 0 ? sign / deviations[term] : 0);
  }
  for (const Component& component : model_.components) {
    const std::vector<double>& all = component.coefficients;
    const Vector slopes = matrix_from(all.data(), all.size(), 1).bottomRows(p);
    const double variance = slopes.dot(Matrix(problem_->moments.block(1, 1, p, p)) * slopes);
    append(slopes * (variance > 0 ? 1 / std::sqrt(variance) : 0), query.settings);
  }
  for (const Product& product : products_) {
    query.settings.insert(query.settings.end(), product.predictors.begin(),
                          product.predictors.end());
  }
  return query;
}

void CheckSession::take_moments(std::span<const double> sums) {
  const Matrix moments =
      symmetric_from(sums.data(), request_.dimensions.width()) * weight_scale_ / totals_.weight;
  const Vector variances = moments.diagonal().tail(moments.rows() - 1);
  check_magnitudes(terms_, {variances.data(), to_size(variances.size())});
  if (request_.queries.back().kind == QueryKind::kLevels) {
    const ResponseLevels levels(sums.last(LevelsLayout::kSize),
                                totals_.centre[request_.dimensions.column(Outcome::kResponse)]);
    is_rating_ = levels.scale || levels.scale_at_a_site;
  }
  Terms unrestricted = terms_;
  unrestricted.shared.clear();
  unrestricted.nested.clear();
  FitOptions options = options_of_fit(model_);
  options.constraints = {};
  Totals off_grid = totals_;  // A grid would bound the shapes, and so might change the model.
  if (&family_of(model_.specification) == &skewed_family()) {
    off_grid.values.step = 0;
  }
  problem_ =
      std::make_unique<Problem>(model_.specification, unrestricted, off_grid, moments, options);
  theta_ = problem_->from_model(model_);
  products_ = products_for(model_);
  add_squares(*problem_, products_);

  // Even the smallest class may account for a row.
  request_.queries = {
      diagnostics_query(*problem_, theta_, RowVector::Constant(theta_.cols(), totals_.weight))};
  const std::size_t features = MisfitLayout(misfit_query(1), request_.dimensions).width();
  if (features > kMostFeatures) {
    throw InputError(fmt::format(
        "the model is too large to check: it would take {} features, and the limit is {}", features,
        kMostFeatures));
  }
  const double fewest =
      distinct_units_ * std::pow(features, 2) > kDearDraw ? kFewestDearDraws : kFewestDraws;
  const double in_all = std::max(kDrawsPerFeature * static_cast<double>(features),
                                 std::min(fewest * copies_ * distinct_units_, kMostDrawsForCopies));
  draws_ = std::clamp(std::ceil(in_all / distinct_units_), guarded_ ? kFewestGuardedDraws : fewest,
                      DrawSettings::kMostDraws);
  request_.queries.push_back(misfit_query(1));
  if (unit_weight_ != distinct_units_ || unit_squares_ != distinct_units_) {
    request_.queries.push_back(misfit_query(2));
  }
  stage_ = Stage::kTest;
}

// A weight that counts copies multiplies the variance of the data, and its square that of the
// draws. A survey's weight repeats nothing, so its square multiplies both.
void CheckSession::take_test(std::span<const double> sums) {
  const Query& query = request_.queries[1];
  const MisfitLayout layout(query, request_.dimensions);
  const double log_likelihood = weight_scale_ * sums[DiagnosticsLayout::kLogLikelihood];
  const Vector all = matrix_from(sums.data(), sums.size(), 1);
  if (!all.allFinite()) {
    throw InputError("the data is too far from the model to be checked: is it in the same units?");
  }
  const bool estimated = was_estimated(model_);
  result_.fitting_data = whole_was_fitted_here_.value_or(
      is_fitting_data(model_, totals_.rows, totals_.weight, log_likelihood));

  const bool new_rows = estimated && !result_.fitting_data;
  const double share =
      data_share(new_rows ? totals_.units / (totals_.units + model_.observations) : 0);
  const double* first = &sums[reply_size(request_.queries[0], request_.dimensions)];
  const Matrix by_weight = blended_covariance(layout, first, unit_weight_, draws_, share);
  const Matrix by_square =
      blended_covariance(layout, sums.last(layout.size()).data(), unit_squares_, draws_, share);
  const FeatureMoments moments{by_weight, survey() ? by_square : by_weight,
                               symmetric_from(first + layout.of_model(), layout.width())};
  Gaps gaps(matrix_from(first, layout.width(), 1), moments.variance + by_square / draws_);
  bool error_known = true;
  if (estimated) {
    const Problem fitted(model_.specification, terms_, totals_, problem_->moments,
                         options_of_fit(model_));
    if (result_.fitting_data) {
      // The gradients of one response among several do not add to 0. Where it alone says little of
      // a parameter, they rest on a few rare rows, for which only the data's covariance allows.
      // Leaving those in can only overstate the variance.
      const double least = guarded_ && whole_was_fitted_here_ ? kLeastVariance : kRoundingVariance;
      allow_for_fitting(fitted, fitted.from_model(model_), moments, least, gaps);
    } else {
      error_known = allow_for_earlier_fit(model_, fitted, fitted.from_model(model_), moments, gaps);
    }
  }
  std::vector<Probe> probes = probes_for(model_, *problem_, query, products_);
  const ChiSquare test = gaps.test(features_of(probes));
  if (test.df == 0 && whole_was_fitted_here_) {
    return finish();
  }
  if (test.df == 0) {
    throw InputError(
        "there is nothing to test: the fit already matches every sum that the check compares, "
        "as when a binary response has a term for each cell");
  }
  result_.statistic = test.statistic;
  result_.df = test.df;
  result_.p_value = test.p_value();
  // Moving each of n rows by δ times its noise adds n δ² to the mean of χ².
  result_.misfit = std::sqrt(std::max(0.0, test.statistic - static_cast<double>(test.df)) *
                             totals_.design_effect.value_or(1) / totals_.weight);
  if (result_.p_value < kCheckLevel) {
    result_.findings = find_faults(model_, result_.fitting_data, probes, gaps);
  }
  outliers_ = sums[DiagnosticsLayout::kOutliers];
  warn_of_limits(error_known);
  if (guarded_) {
    if (totals_.weight < (1 + 1e-9) * totals_.units) {  // No group has two rows to be alike.
      std::erase_if(probes, [](const Probe& probe) { return probe.fault == Fault::kDependence; });
    }
    warn_of_erased(probes, moments.of_model, result_);
    return finish();
  }
  request_.queries = {slices_query()};
  stage_ = Stage::kSlices;
}

void CheckSession::warn_of_limits(bool error_known) {
  const char* const units = totals_.grouped ? "groups" : "rows";
  const double count = totals_.units / totals_.design_effect.value_or(1);
  const auto smallest = std::ranges::min_element(model_.components, {}, &Component::weight);
  if (count < kFewUnits) {
    result_.warnings.push_back({"rough-p-value", {.values = {{"count", count}}, .detail = units}});
  } else if (count * smallest->weight < kFewUnitsInClass) {
    result_.warnings.push_back({"rough-p-value-of-class",
                                {.component = to_size(smallest - model_.components.begin()) + 1,
                                 .values = {{"count", count * smallest->weight}},
                                 .detail = units}});
  }
  if (result_.p_value < kCheckLevel && copies_ > 1) {
    result_.warnings.push_back({"weights-as-copies", {.remedy = {{"sampling_weights"}}}});
  }
  if (error_known) {
    return;
  }
  const Vector deviations = predictor_deviations(*problem_);
  if (Index term = 0; deviations.size() > 0 && deviations.minCoeff(&term) == 0) {
    result_.warnings.push_back({"constant-term", {.terms = {terms_.predictors[to_size(term)]}}});
  }
}

// Along the term of the strongest finding that names one, or else the most influential.
Query CheckSession::slices_query() {
  const Vector deviations = predictor_deviations(*problem_);
  const std::size_t intercepts = terms_.intercept ? 1 : 0;
  const auto rank = [&](std::size_t term) {
    const auto named = std::ranges::find(result_.findings, terms_.predictors[term], &Finding::term);
    return std::tuple(deviations[to_index(term)] > 0, result_.findings.end() - named,
                      report::influence(model_, intercepts + term));
  };
  for (std::size_t term = 0; term < terms_.predictors.size(); ++term) {
    sliced_by_ = rank(term) > rank(sliced_by_) ? term : sliced_by_;
  }
  Vector direction = Vector::Zero(deviations.size());
  if (direction.size() > 0 && deviations[to_index(sliced_by_)] > 0) {
    direction[to_index(sliced_by_)] = 1 / deviations[to_index(sliced_by_)];
    result_.sliced_by = terms_.predictors[sliced_by_];
  }
  const Family::Traits& family = problem_->family.traits;
  const double mean = totals_.centre[request_.dimensions.column(Outcome::kResponse)];
  const double noise =
      std::max(problem_->scale, std::ranges::max(model_.components, {}, &Component::sigma).sigma);
  const std::vector<double>& levels = family.variant.levels;
  bin_scale_ = family.has_sigma
                   ? noise * (family.link == Link::kLog ? mean : family.variant.scale.width())
               : levels.empty() ? std::sqrt(1 + mean)
                                : (levels.back() - levels.front()) / 4;

  // A set of draws is as noisy as the data once it has a draw for each copy.
  constexpr double kSets = SlicesLayout::kDrawnSets;
  const double most = std::min(DrawSettings::kMostDraws, kMostDrawsForCopies / distinct_units_);
  const double each = std::max(1.0, std::floor(std::min(copies_ + 0.5, most / kSets)));
  Query query = drawing_query(QueryKind::kSlices, kSets * each);
  query.settings.insert(query.settings.end(),
                        {std::round(0.6 * std::cbrt(totals_.units)), bin_scale_});
  append(direction, query.settings);
  return query;
}

void CheckSession::take_slices(std::span<const double> sums) {
  const Displacement found = displacement_of(sums, bin_scale_);
  if (has_distance(model_)) {
    result_.distance = std::sqrt(std::max(0.0, found.squared - found.squared_by_chance));
    result_.chance_distance = std::sqrt(found.squared_by_chance);
    result_.noise = std::sqrt(found.noise_variance);
  }
  const double offset =
      problem_->family.traits.link == Link::kIdentity ? problem_->offset_coefficients[0] : 0;
  for (MassMove move : found.moves) {
    if (!result_.sliced_by.empty()) {
      move.at = totals_.centre[sliced_by_] +
                move.at * predictor_deviations(*problem_)[to_index(sliced_by_)];
    }
    result_.moves.push_back({move.at, move.level, move.from + offset, move.to + offset});
  }

  if (whole_was_fitted_here_) {  // One response of several has no classes of its own to refit.
    return finish();
  }
  stage_ = Stage::kAccount;
  if (!succeeds([this] {
        account_ = search_for_account(model_, result_, has_clear_classes(), sites_);
      }) ||
      !account_) {
    begin_witness();
  }
}

// Whether every two lines lie so far apart that each class makes a mode of its own.
bool CheckSession::has_clear_classes() const {
  constexpr double kClearGap = 4;  // In the wider of the two noise levels.
  const Parameters lines = problem_->regressions(theta_).topRows(problem_->terms());
  const RowVector units = problem_->regressions(theta_).row(problem_->sigma_row()).array().exp();
  bool clear = problem_->outline(QueryKind::kGradient, 1).is_plain_normal() && !totals_.grouped;
  for (Index j = 0; j < lines.cols(); ++j) {
    clear &= !is_small(*problem_, problem_->priors(theta_)[j] * totals_.weight);
    for (Index l = 0; l < j; ++l) {
      clear &= (lines.col(j) - lines.col(l)).norm() > kClearGap * std::max(units[j], units[l]);
    }
  }
  return clear;
}

void CheckSession::take_account(std::span<const double> sums) {
  if (!succeeds([&] { account_->accept(sums); })) {
    account_.reset();
  }
  if (!account_ || account_->done()) {
    begin_witness();
  }
}

// A witness costs several fits, and where the test finds nothing it would find only chance.
void CheckSession::begin_witness() {
  stage_ = Stage::kWitness;
  const auto begin = [this] {
    witness_.emplace(model_.specification, problem_->options, model_.schema, sites_, Sites::kOwn);
  };
  if (!result_.distance || result_.p_value >= kCheckLevel || !can_be_transported(*problem_) ||
      !succeeds(begin)) {
    finish();
  }
}

void CheckSession::take_witness(std::span<const double> sums) {
  if (!succeeds([&] { witness_->accept(sums); })) {
    return finish();
  }
  if (witness_->done()) {
    Solution checked;
    checked.theta = theta_;
    game_.emplace(*problem_, checked, witness_->witness(),
                  wasserstein::Game::Goal::kDistanceOfStart);
    stage_ = Stage::kDistance;
  }
}

// Both estimates err low. The witness's is that of the Wasserstein objective, and it speaks unless
// chance could give it, or the slices clearly see more.
void CheckSession::take_distance(std::span<const double> sums) {
  if (!succeeds(
          [&] { game_->accept(with_scaled_weights(game_->request(), sums, weight_scale_)); })) {
    return finish();
  }
  if (!game_->done()) {
    return;
  }
  const double distance = game_->distance().estimate;
  const double margin = 2 * game_->std_error();
  if (distance * distance > std::max(margin, std::pow(result_.distance.value_or(0), 2) - margin)) {
    result_.distance = distance;
    result_.chance_distance = std::sqrt(margin);
  }
  finish();
}

// The findings that do not come from the test's features.
void CheckSession::finish() {
  if (is_rating_) {
    add_rating_scale(result_);
  }
  if (account_) {
    add_account(model_, account_->fit().model(),
                outliers_ > 0 && !are_many_outliers(outliers_, totals_.rows), result_);
  }
  add_outliers(outliers_, result_);
  stage_ = Stage::kDone;
}

}  // namespace wmlr
