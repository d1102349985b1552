#include "estimate/optimize/joint_problem.hpp"

#include <algorithm>
#include <utility>

#include "engine/passes/joint.hpp"

namespace wmlr {

Problem joint_problem(std::vector<Problem> parts) {
  Problem& classes = parts[0];
  const Index first_own = classes.class_row();
  std::vector<RowRule> rules(to_size(first_own), RowRule::fixed_at(0));
  rules.resize(to_size(classes.height()), {Tie::kRelative});
  classes.map = ParameterMap(rules);
  classes.log_sigma_resolution = -HUGE_VAL;
  classes.totals.values = {};

  // Weights are repeats if any response is too finely measured for its rows to tie by chance.
  double evidence_weight = 0;
  rules.resize(to_size(first_own));
  for (const Problem& response : std::span(parts).subspan(1)) {
    evidence_weight = std::max(evidence_weight, response.evidence_weight);
    for (Index row = 0; row < response.class_row(); ++row) {
      rules.push_back(response.map.rule(row));
    }
  }
  Problem whole = classes;
  whole.evidence_weight = evidence_weight;
  whole.shapes = std::ssize(rules) - first_own;
  rules.resize(to_size(whole.height()), {Tie::kRelative});
  whole.map = ParameterMap(std::move(rules));

  Index next = 0;
  std::size_t column = whole.dimensions.covariates;
  for (Problem& part : parts) {
    for (Index row = 0; row < part.height(); ++row) {
      part.rows_in_whole.push_back(
          row < part.class_row() ? next++ : whole.class_row() + row - part.class_row());
    }
    part.whole_height = whole.height();
    part.evidence_weight = evidence_weight;
    part.in_design = {part.dimensions, column};
    column = part.in_design.end();
  }
  whole.parts = std::move(parts);
  return whole;
}

Parameters by_parts(const Problem& problem, const std::function<Parameters(const Problem&)>& make) {
  Parameters theta;
  for (auto part = problem.parts.rbegin(); part != problem.parts.rend(); ++part) {
    const Parameters own = make(*part);
    if (theta.size() == 0) {
      theta.resize(problem.height(), own.cols());
    }
    theta(part->rows_in_whole, Eigen::indexing::all) = own;
  }
  return theta;
}

// A response is told the whole posterior, so its own priors must be equal.
Query query_by_parts(const Problem& problem, const std::function<Query(const Problem&)>& make) {
  std::vector<Query> parts;
  for (const Problem& part : problem.parts) {
    Query& query = parts.emplace_back(make(part));
    query.columns = part.in_design;
    if (parts.size() > 1) {
      std::ranges::fill(query.log_priors, 0.0);
    }
  }
  return joint_query(std::move(parts));
}

// The whole's gradient and information may have a penalty's share, which the parts' have not.
Parameters joint_step(const UpdateRule& rule, const Problem& problem, const Parameters& theta,
                      const Evaluation& at) {
  constexpr double kUnseenShare = 1e-12;  // Of a class's rows, that have a response.
  return by_parts(problem, [&](const Problem& part) {
    Evaluation own = at.parts[index_of(problem, part)];
    own.gradient = part.part_of(at.gradient);
    own.information = part.part_of(at.information);
    Parameters step = rule.propose(part, part.part_of(theta), own).step;
    if ((own.mass.array() < kUnseenShare * at.mass.array()).any()) {
      step = step.array().isFinite().select(step, 0);
    }
    return step;
  });
}

Parameters joint_parameters(const Problem& problem, const Model& model) {
  Model classes;
  for (const Component& component : model.components) {
    classes.components.push_back({.weight = component.weight,
                                  .coefficients = {0},
                                  .class_coefficients = component.class_coefficients,
                                  .uncertainty = {}});
  }
  return by_parts(problem, [&](const Problem& part) {
    const std::size_t index = index_of(problem, part);
    return part.from_model(index == 0   ? classes
                           : index == 1 ? model
                                        : model.other_responses[index - 2]);
  });
}

}  // namespace wmlr
