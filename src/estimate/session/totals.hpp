// The first two rounds of a fit or a check: the totals, and then how the response is measured.
#pragma once

#include <span>
#include <vector>

#include "engine/passes/levels.hpp"
#include "engine/sites/request.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

std::vector<Query> totals_queries(const Specification& specification);

// From the reply to those queries: whether any row has a weight that is not whole, and any group.
struct FractionalWeights {
  bool of_rows;
  bool of_groups;

  FractionalWeights(std::span<const double> sums, const Dimensions& dimensions);
};

// From the same reply. Survey weights are scaled to a mean of 1, by the factor that it returns.
double read_totals(std::span<const double> sums, const Dimensions& dimensions, bool survey,
                   Totals& totals);

// The sums that the sites would have sent, had every weight been multiplied by the factor.
std::vector<double> with_scaled_weights(const Request& request, std::span<const double> sums,
                                        double factor);

// The query for the distinct values of a continuous response, and what its reply says of them.
Query levels_query(const Totals& totals, const Dimensions& dimensions, double weight_scale);

struct ResponseLevels : Levels {
  bool short_scale_at_a_site;  // From the little that other organisations' sites say.
  bool scale_at_a_site;
  bool odd_step_at_a_site;
  bool few_at_a_site;

  ResponseLevels(std::span<const double> sums, double mean);
};

}  // namespace wmlr
