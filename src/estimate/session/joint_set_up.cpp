#include "estimate/session/joint_set_up.hpp"

#include <algorithm>
#include <utility>

#include "engine/passes/joint.hpp"
#include "estimate/inference/warnings.hpp"
#include "estimate/optimize/joint_problem.hpp"
#include "estimate/session/checks.hpp"
#include "estimate/session/measuring.hpp"
#include "estimate/session/outline.hpp"
#include "estimate/session/several_responses.hpp"
#include "model/formula/responses.hpp"

namespace wmlr {

JointSetUp::JointSetUp(Draft& draft, const Schema& schema) : draft_(draft) {
  const auto layout = make_layout(draft.specification, schema);
  draft.request.dimensions = joint_dimensions(*layout);
  for (std::size_t number = 0; number <= layout->responses.size(); ++number) {
    Part& part = parts_.emplace_back();
    part.specification = number == 0 ? specification_of_classes(draft.specification)
                                     : layout->responses[number - 1]->plan->specification;
    part.options = options_of_part(draft.specification, draft.options, number);
    part.terms = terms_of_parts(*layout)[number];
    part.totals = draft.totals;
    part.is_part = true;
    part.allow_redundant_terms();
    inherit_measurement(part.options, part.specification);
    part.model.terms = {kInterceptTerm};
    if (number > 0) {
      if (!draft.measured.empty()) {
        part.measured = {draft.measured[number - 1]};
      }
      outline_model(part.specification, schema_for(part.specification, schema), part.options,
                    layout->responses[number - 1]->terms, part.model);
      naming_response(part.model.response,
                      [&part] { check_model(part.options, part.terms, part.model); });
    }
    part.model.rows = draft.model.rows;
    part.set_up.emplace(part, number == 0 ? nullptr : &parts_.front());
  }
  ask_parts();
}

void JointSetUp::ask_parts() {
  draft_.request.centre.clear();
  draft_.request.queries.clear();
  for (const Part& part : parts_) {
    const Dimensions& own = part.request.dimensions;
    for (Query query : part.request.queries) {
      query.columns = {own, draft_.request.centre.size() + own.covariates};
      draft_.request.queries.push_back(joint_query({query}));
    }
    std::ranges::copy(part.request.centre, std::back_inserter(draft_.request.centre));
    draft_.request.centre.push_back(0);
  }
}

void JointSetUp::accept(std::span<const double> sums) {
  for (Part& part : parts_) {
    if (const std::size_t size = part.request.reply_size(); !part.problem) {
      naming_response(part.model.response, [&] { part.set_up->accept(sums.first(size)); });
      sums = sums.subspan(size);
    }
  }
  ask_parts();
  if (draft_.request.queries.empty()) {
    join_parts();
  }
}

// Each part may have settled how its response is measured, and the first what the weights are.
void JointSetUp::join_parts() {
  std::vector<Problem> problems;
  Specification whole = std::next(parts_.begin())->specification;
  whole.per_group = draft_.specification.per_group;
  draft_.model.other_responses.clear();
  draft_.most_components = kMaxComponents;
  for (Part& part : parts_) {
    for (Message& warning : std::exchange(part.model.warnings, {})) {
      warning.response = part.model.response;
      draft_.model.warnings.push_back(std::move(warning));
    }
    draft_.most_components = std::min(draft_.most_components, part.most_components);
    if (problems.size() > 1) {
      whole.other_responses.push_back(part.specification);
      record_specification(part.specification, part.model);
      draft_.model.other_responses.push_back(part.model);
    }
    problems.push_back(std::move(*part.problem));
  }
  record_specification(draft_.specification = whole, draft_.model);
  draft_.model.covariance = draft_.options.covariance = parts_.front().options.covariance;
  draft_.totals = parts_.front().totals;
  draft_.weight_scale = parts_.front().weight_scale;

  draft_.problem = std::make_shared<Problem>(joint_problem(std::move(problems)));
  const std::size_t identified = most_identified(draft_.problem->responses(), draft_.options.k);
  if (identified < std::min(draft_.last_k(), draft_.most_components)) {
    warn(draft_.model, "unidentified-k", {.values = {{"k", identified}}});
  }
  draft_.most_components = std::min(draft_.most_components, identified);
  if (draft_.most_components < draft_.last_k()) {
    draft_.options.k_max = draft_.most_components;
  }
  draft_.problem->options = draft_.options;
}

}  // namespace wmlr
