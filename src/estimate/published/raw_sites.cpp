#include "estimate/published/raw_sites.hpp"

#include <utility>

#include "wmlr/error.hpp"

namespace wmlr::published {
namespace {

RawTerms uncentred_terms(const Terms& names, const std::vector<Description>& sites) {
  std::size_t rows = 0;
  for (const Description& site : sites) {
    rows += site.rows;
  }
  if (rows == 0) {
    throw InputError("there is no complete row to fit");
  }
  if (names.predictors.empty() && !names.intercept) {
    throw InputError("the formula has no terms");
  }
  const Dimensions dimensions{names.predictors.size(), 0};
  return {dimensions, std::vector<double>(dimensions.columns()), names.intercept,
          static_cast<double>(rows)};
}

}  // namespace

RawSites::RawSites(const std::vector<Source>& sources, const std::string& formula,
                   const Workers& workers)
    : RawSites(read_sites(sources, {formula}, {workers.threads, workers.poll}), formula, workers) {}

RawSites::RawSites(std::vector<SiteTable> tables, const std::string& formula,
                   const Workers& workers)
    : specification_{formula},
      descriptions_(describe(tables)),
      schema_(agree(specification_, descriptions_)),
      names_(expand_terms(specification_, schema_)),
      terms_(uncentred_terms(names_, descriptions_)),
      federation_(std::move(tables), schema_, Workers(workers.threads, workers.poll)) {}

std::vector<double> RawSites::ask(std::vector<Query> queries) {
  Request request;
  request.dimensions = terms_.dimensions();
  request.centre.resize(request.dimensions.columns());
  request.queries = std::move(queries);
  return federation_.sum(request);
}

void RawSites::step(const std::vector<Iterate*>& runs) {
  step_together(runs, terms_.dimensions(),
                [this](const std::vector<Query>& queries) { return ask(queries); });
}

void step_together(const std::vector<Iterate*>& runs, const Dimensions& dimensions,
                   const std::function<std::vector<double>(const std::vector<Query>&)>& ask) {
  std::vector<Iterate*> going;
  std::vector<Query> queries;
  for (Iterate* run : runs) {
    if (!run->diverged()) {
      going.push_back(run);
      queries.push_back(run->query());
    }
  }
  const std::vector<double> sums = ask(queries);
  std::span<const double> rest = sums;
  for (std::size_t index = 0; index < going.size(); ++index) {
    going[index]->accept(rest);
    rest = rest.subspan(reply_size(queries[index], dimensions));
  }
}

}  // namespace wmlr::published
