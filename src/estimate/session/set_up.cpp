#include "estimate/session/set_up.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/inference/warnings.hpp"
#include "estimate/search/solver.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/session/checks.hpp"
#include "estimate/session/measuring.hpp"
#include "estimate/session/outline.hpp"
#include "estimate/session/two_parts.hpp"
#include "model/formula/plan.hpp"

namespace wmlr {

// With few terms, the spectral directions span them all and add nothing to random ones.
bool Draft::wants_directions() const {
  const bool given = options.start || terms.known_classes > 0
                         ? options.starts.value_or(1) == 1
                         : !measured.empty() && options.starts == 1;
  return !given && last_k() > 1 && options.method != Method::kWmlrPaper &&
         specification.other_responses.empty() &&
         (options.constraints.symmetric || terms.predictors.size() > 2 * options.k);
}

void Draft::allow_redundant_terms() {
  if (options.drop_redundant) {
    terms.allow_redundancy();
  }
}

SetUp::SetUp(Draft& draft, const Draft* classes) : draft_(draft), classes_(classes) {
  draft.totals.rows = draft.model.rows;
  draft.totals.grouped = has_groups(draft.specification);
  draft.request.dimensions = Dimensions::of(draft.terms);
  draft.request.centre.assign(draft.request.dimensions.columns(), 0);
  draft.request.queries = totals_queries(draft.specification);
}

void SetUp::accept(std::span<const double> sums) {
  const auto withheld = [](double sum) { return std::isnan(sum); };
  if (has_totals_ ? withheld(sums[0]) : std::ranges::any_of(sums, withheld)) {
    throw WithheldError(kRefusedBySite);
  }
  if (has_totals_) {
    take_moments(with_scaled_weights(draft_.request, sums, draft_.weight_scale));
  } else {
    take_totals(sums);
  }
}

void SetUp::take_totals(std::span<const double> sums) {
  if (classes_ != nullptr) {
    take_totals_of_response(sums);
  } else {
    settle_weights(FractionalWeights(sums, draft_.request.dimensions));
    draft_.weight_scale =
        read_totals(sums, draft_.request.dimensions, !draft_.specification.sampling_weights.empty(),
                    draft_.totals);
  }
  if (!draft_.measured.empty()) {
    draft_.totals.values.step = std::max(draft_.totals.values.step, draft_.measured[0].step);
    draft_.totals.values.strays = draft_.measured[0].strays;
  }
  check_magnitudes(draft_.terms, draft_.totals.centre);
  const std::size_t wanted = draft_.last_k();
  FitOptions one_class;  // What one response cannot tell apart, several may.
  one_class.k = 1;
  check_identified(draft_.terms, draft_.totals, draft_.is_part ? one_class : draft_.options,
                   draft_.model);
  centre_second_part(draft_.specification, draft_.terms, draft_.totals);
  draft_.request.centre = draft_.totals.centre;
  draft_.most_components = draft_.last_k() < wanted
                               ? draft_.last_k()
                               : most_components(draft_.options, draft_.terms, draft_.totals);
  if (draft_.most_components < draft_.last_k()) {
    draft_.model.warnings.push_back(
        {"too-few-rows-for-k", {.values = {{"k", draft_.most_components}}}});
    draft_.options.k_max = draft_.most_components;
  }
  const Index width = to_index(draft_.request.dimensions.width());
  draft_.request.queries = {spectral_query(Vector::Unit(width, 0))};
  draft_.request.queries[0].point_mass = point_at_edge(draft_.specification);
  if (asks_levels()) {
    draft_.request.queries.push_back(
        levels_query(draft_.totals, draft_.request.dimensions, draft_.weight_scale));
  } else if (draft_.options.constraints.symmetric && draft_.wants_directions()) {
    Vector response = Vector::Unit(width, width - 1);
    response[0] = draft_.request.centre.back();
    draft_.request.queries.push_back(spectral_query(response));
  }
  has_totals_ = true;
}

// Every response takes the weights as the classes have settled them, at the same scale.
void SetUp::take_totals_of_response(std::span<const double> sums) {
  if (!(sums[0] > 0)) {
    throw InputError("no row has a value");
  }
  for (const auto weights : {&Specification::row_weights, &Specification::group_weights,
                             &Specification::sampling_weights}) {
    draft_.specification.*weights = classes_->specification.*weights;
  }
  draft_.weight_scale = classes_->weight_scale;
  read_totals(
      with_scaled_weights({draft_.request.dimensions, {}, 0, totals_queries(draft_.specification)},
                          sums, draft_.weight_scale),
      draft_.request.dimensions, false, draft_.totals);
  draft_.totals.design_effect = classes_->totals.design_effect;
  // Sites count only units, so the rows in groups are estimated by their share of the weight.
  const double share = draft_.totals.weight / classes_->totals.weight;
  draft_.totals.rows = static_cast<std::size_t>(
      std::ceil(draft_.totals.grouped ? share * static_cast<double>(draft_.model.rows) * (1 - 1e-12)
                                      : sums[draft_.request.dimensions.width()]));
}

// Weights that are not whole cannot count rows. Within a group they cannot be scaled either,
// since they set how surely its class is known, so those change only the errors.
void SetUp::settle_weights(FractionalWeights fractional) {
  std::string& counts =
      draft_.totals.grouped ? draft_.specification.group_weights : draft_.specification.row_weights;
  if (!counts.empty() && (draft_.totals.grouped ? fractional.of_groups : fractional.of_rows)) {
    warn(draft_.model, "fractional-weights", {.terms = {counts}});
    draft_.specification.sampling_weights = std::exchange(counts, "");
    record_specification(draft_.specification, draft_.model);
    check_model(draft_.options, draft_.terms, draft_.model);
  } else if (draft_.totals.grouped && fractional.of_rows) {
    warn(draft_.model, "fractional-weights-within-groups",
         {.terms = {draft_.specification.row_weights}});
  }
  if ((fractional.of_rows || !draft_.specification.sampling_weights.empty()) &&
      draft_.options.covariance != Covariance::kNone) {
    draft_.model.covariance = draft_.options.covariance = Covariance::kSandwich;
  }
}

bool SetUp::asks_levels() const {
  return draft_.measured.empty() && needs_levels(draft_.specification, draft_.options);
}

void SetUp::take_moments(std::span<const double> sums) {
  draft_.request.queries.clear();
  const std::size_t width = draft_.request.dimensions.width();
  Matrix moments = symmetric_from(sums.data(), width) / draft_.totals.weight;
  widen_second_part(draft_.specification, draft_.totals, moments);
  const Vector variances = moments.diagonal().tail(moments.rows() - 1);
  check_magnitudes(draft_.terms, {variances.data(), to_size(variances.size())});
  if (asks_levels() &&
      finds_rating(sums.subspan(triangle(width)), std::sqrt(variances.tail(1)[0]))) {
    // A typo beyond the scale counts as its end, so it must not set the scale of the noise.
    draft_.request.queries = {spectral_query(Vector::Unit(to_index(width), 0))};
    draft_.request.queries[0].measurement = Measurement::of(draft_.specification);
    return;
  }
  draft_.problem = std::make_shared<Problem>(draft_.specification, draft_.terms, draft_.totals,
                                             moments, draft_.options);
  if (draft_.problem->family.is_ordinal() && !draft_.totals.values.strays.empty()) {
    warn(draft_.model, "stray-levels",
         {.terms = {draft_.model.response},
          .detail = fmt::format("{}", fmt::join(draft_.totals.values.strays, " or "))});
  }
  if (draft_.problem->symmetric() && draft_.wants_directions()) {
    draft_.directions = spectral_directions(*draft_.problem, sums.subspan(triangle(width)), 1);
  }
}

bool SetUp::finds_rating(std::span<const double> sums, double spread) {
  const ResponseLevels levels(
      sums, draft_.totals.centre[draft_.request.dimensions.column(Outcome::kResponse)]);
  std::string declared;
  for (const NamedOption& option :
       settle_measurement(levels, draft_.options, spread, draft_.totals, draft_.specification)) {
    declared += (declared.empty() ? "" : ", ") + as_mark(option);
  }
  if (!declared.empty()) {
    record_specification(draft_.specification, draft_.model);
    warn(draft_.model, "rating",
         {.terms = {draft_.model.response}, .remedy = {{"rounded_to", "0"}}, .detail = declared});
  }
  return !declared.empty();
}

}  // namespace wmlr
