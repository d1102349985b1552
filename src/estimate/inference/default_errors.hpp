// The default standard errors: the model's own, adjusted for the size of the sample, unless the
// sandwich shows that those are too small. docs/intervals.md has the principle and its coverage.
#pragma once

#include <optional>

#include "estimate/inference/information.hpp"

namespace wmlr {

// Calls visit(response, its sums) for each of the problem's responses.
void for_each_response(const Problem& problem, const Evaluation& at, const auto& visit) {
  for (std::size_t index = 0; const Problem& response : problem.responses()) {
    visit(response, problem.is_joint() ? at.parts[++index] : at);
  }
}

// Whether a fit looks at the sandwich unasked. Its sums grow with the square of θ's size.
bool robust_affordable(const Parameters& theta);

// The sandwich of robust errors. It allows for leverage, unless the units are so many that none has
// much, or there are several responses. A fit asks for no other beside it, since the difference
// would describe the few people of high leverage.
Query robust_query(const Problem& problem, const Parameters& theta);

// Each variance times n/ν, with ν degrees of freedom. For one normal line that is least squares.
// Empty if the model estimates no noise level and no random effects.
std::optional<ThetaCovariance> adjusted_covariance(const Problem& problem, const Evaluation& at,
                                                   ThetaCovariance observed);

// A sandwich with its degrees of freedom. A plain one gets the same factor, whose n counts the
// groups if there are any.
ThetaCovariance adjusted_sandwich(const Problem& problem, const Evaluation& at, QueryKind kind,
                                  ThetaCovariance sandwich);

// Whether that sandwich gives some coefficient a variance that is larger by enough to matter, and
// by more than chance.
bool understates_errors(const Problem& problem, const Evaluation& at, const ThetaCovariance& own,
                        const ThetaCovariance& sandwich);

// In every direction, the larger of the two.
ThetaCovariance robust_covariance(ThetaCovariance own, const ThetaCovariance& sandwich);

}  // namespace wmlr
