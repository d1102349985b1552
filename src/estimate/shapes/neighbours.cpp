#include "estimate/shapes/neighbours.hpp"

#include <utility>

#include "estimate/shapes/pruning.hpp"
#include "model/formula/responses.hpp"

namespace wmlr::shapes {
namespace {

Candidate within(const Specification& whole, std::size_t index, Candidate own) {
  const bool is_probe = own.probe != Candidate::Probe::kNone;
  return {with_response(whole, index, std::move(own.shape)), own.probe, is_probe ? index : 0};
}

}  // namespace

Neighbours::Neighbours(const Specification& written, const PlainModel& plain, const Schema& schema,
                       const Problem& problem, MayAdd may_add) {
  may_add.class_formula &= !problem.is_joint();  // No one response's terms could make it.
  for (std::size_t index = 0; const Problem& response : problem.responses()) {
    const Specification own = response_in(written, index);
    responses_.emplace_back(own, response_in(plain.specification(), index), plain.scales(index),
                            problem.is_joint() ? schema_for(own, schema) : schema, response,
                            may_add);
    ++index;
  }
}

std::vector<Candidate> Neighbours::around(const Specification& shape) const {
  return of_each_response(shape, &Candidates::around);
}

std::vector<Candidate> Neighbours::on_scales(const Specification& shape) const {
  return of_each_response(shape, &Candidates::on_scales);
}

std::vector<Candidate> Neighbours::of_each_response(const Specification& shape, Steps steps) const {
  std::vector<Candidate> all;
  for (std::size_t index = 0; index < responses_.size(); ++index) {
    for (Candidate& own : (responses_[index].*steps)(response_in(shape, index))) {
      if (responses_.size() == 1 || !own.shape.point_mass) {
        all.push_back(within(shape, index, std::move(own)));
      }
    }
  }
  return all;
}

std::optional<Specification> Neighbours::divided(const Specification& shape) const {
  return responses_[0].divided(shape);
}

std::vector<Candidate> Neighbours::after(const Candidate& probe, const Standing& fit) {
  Candidates& candidates = responses_[probe.response];
  const Problem& response = fit.problem->responses()[probe.response];
  const Candidate own{response_in(probe.shape, probe.response), probe.probe};
  std::vector<Candidate> next;
  for (const Specification& shape :
       pruned(candidates, own, response, response.part_of(fit.theta))) {
    next.push_back(within(probe.shape, probe.response,
                          candidates.wider_probe(own, shape).value_or(Candidate{shape})));
  }
  return next;
}

}  // namespace wmlr::shapes
