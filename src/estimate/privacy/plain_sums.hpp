// A sampled fit that is not private asks for the sums of any other fit, so a site's limits judge
// them as usual. This puts the solver's queries in those terms, and the answers in the solver's.
// The scores are then the likelihood's own, so the steps lead to its maximum.
#pragma once

#include "engine/sites/request.hpp"
#include "estimate/privacy/steps.hpp"

namespace wmlr::privacy {

class PlainSums {
 public:
  explicit PlainSums(Population& population);  // It must outlive this.

  Request request_for(std::span<const PrivateQuery> queries) const;
  std::size_t reply_size(const PrivateQuery& query) const;

  // What one site's reply to a query adds to the total. It is empty if the site withheld it.
  std::vector<double> addend(const PrivateQuery& query, std::span<const double> reply) const;

  // These two take the totals for Sum::kPeople and Sum::kSpreads, and set the population's frame.
  // The second throws InputError if a term is constant.
  void take_people(std::span<const double> total);
  void take_spreads(std::span<const double> total);

  // Of any other query: the sums of parts.hpp for all the people, from a total over some.
  std::vector<double> sums_from(const PrivateQuery& query, std::span<const double> total) const;

 private:
  std::vector<Query> queries_for(const PrivateQuery& query) const;
  Query mixture_query(QueryKind kind, const Mixture& mixture, const Mixture& tilt = {}) const;
  Vector form_of(const std::vector<double>& line) const;
  std::vector<double> mixture_sums(const PrivateQuery& query, std::span<const double> total) const;

  Population& population_;
  const PublicTerms& terms_;
  Dimensions dimensions_;
  std::vector<double> means_;  // Of the design's columns.
  Matrix to_frame_;            // From 1 and the centred predictors to t.
};

}  // namespace wmlr::privacy
