// The richer mixture where the critic starts: a likelihood fit to the same rows.
#pragma once

#include <memory>

#include "engine/sites/agreed_terms.hpp"
#include "engine/sites/request.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr::wasserstein {

// Its design has the model's columns, and may have bends and terms of σ after the model's own.
struct Witness {
  std::shared_ptr<const Problem> problem;
  Parameters theta;
  std::shared_ptr<const AgreedTerms> terms;
  Request request;         // With no queries.
  Communication cost;      // Of finding it.
  bool cut_short = false;  // Whether the score might have taken still more components.
};

}  // namespace wmlr::wasserstein
