// The shapes that are one step away from another, in a model of any number of responses. A step
// changes one part of one response.
#pragma once

#include <optional>
#include <vector>

#include "estimate/shapes/candidates.hpp"
#include "estimate/shapes/ends.hpp"
#include "estimate/shapes/standings.hpp"

namespace wmlr::shapes {

class Neighbours {
 public:
  // `plain` is the model that the others add to, and `problem` is that of the model as written.
  Neighbours(const Specification& written, const PlainModel& plain, const Schema& schema,
             const Problem& problem, MayAdd may_add);

  std::vector<Candidate> around(const Specification& shape) const;
  std::vector<Candidate> on_scales(const Specification& shape) const;

  // The shape with a class formula in place of its bends, if it can have one.
  std::optional<Specification> divided(const Specification& shape) const;

  // What the fit of a probe says is worth trying.
  std::vector<Candidate> after(const Candidate& probe, const Standing& fit);

 private:
  using Steps = std::vector<Candidate> (Candidates::*)(const Specification&) const;
  std::vector<Candidate> of_each_response(const Specification& shape, Steps steps) const;

  std::vector<Candidates> responses_;
};

}  // namespace wmlr::shapes
