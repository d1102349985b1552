// Simulated data after the set-up rounds, for asking single queries. The benchmarks use it too.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "engine/sites/local_federation.hpp"
#include "estimate/optimize/evaluation.hpp"
#include "estimate/optimize/problem.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/session/totals.hpp"
#include "model/formula/ordered_levels.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::trial {

class Rounds {
 public:
  Rounds(const std::vector<Source>& sources, const Specification& specification,
         FitOptions options) {
    options.k = options.k == kChooseK ? 2 : options.k;
    std::vector<SiteTable> tables = read_sites(sources, specification, {});
    const std::vector<Description> sites = describe(tables);
    const Schema schema = agree(specification, sites);
    const Terms terms = expand_terms(specification, schema);
    federation_ =
        std::make_unique<LocalFederation>(std::move(tables), schema, Workers(options.threads));
    request_.dimensions = Dimensions::of(terms);
    request_.centre.resize(request_.dimensions.columns());
    request_.queries = totals_queries(specification);
    Totals totals;
    totals.grouped = !specification.group.empty();
    read_totals(federation_->sum(request_), request_.dimensions, false, totals);
    for (const Description& site : sites) {
      totals.rows += site.rows;
    }
    request_.centre = totals.centre;
    const std::size_t width = request_.dimensions.width();
    const Matrix gram =
        symmetric_from(ask(spectral_query(Vector::Unit(to_index(width), 0))).data(), width);
    problem_ = std::make_unique<Problem>(with_agreed_levels(specification, schema), terms, totals,
                                         gram / totals.weight, options);
  }

  const Problem& problem() const { return *problem_; }
  const LocalFederation& federation() const { return *federation_; }

  std::vector<double> ask(Query query) {
    request_.queries = {std::move(query)};
    return federation_->sum(request_);
  }

  // Valid until the next call.
  Evaluation evaluate(QueryKind kind, const Parameters& theta, const Parameters& tilt = {}) {
    const Query query = problem_->query(kind, theta, tilt);
    sums_ = ask(query);
    return {*problem_, theta, query, sums_};
  }

 private:
  std::unique_ptr<LocalFederation> federation_;
  std::unique_ptr<Problem> problem_;
  Request request_;
  std::vector<double> sums_;
};

}  // namespace wmlr::trial
