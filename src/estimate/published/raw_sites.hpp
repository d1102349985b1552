// Sites for the published methods, which need no set-up round: columns are not even centred.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/sites/local_federation.hpp"
#include "estimate/published/iterate.hpp"
#include "estimate/published/raw_terms.hpp"
#include "model/terms.hpp"

namespace wmlr::published {

class RawSites {
 public:
  // Throws InputError if there are no rows or no terms.
  RawSites(const std::vector<Source>& sources, const std::string& formula, const Workers& workers);

  const Specification& specification() const { return specification_; }
  const std::vector<Description>& descriptions() const { return descriptions_; }
  const Terms& names() const { return names_; }
  const RawTerms& terms() const { return terms_; }
  LocalFederation& federation() { return federation_; }

  std::vector<double> ask(std::vector<Query> queries);

  // Each takes one round.
  Vector find_anchor() { return terms_.anchor(ask({terms_.anchor_query()})); }
  void step(const std::vector<Iterate*>& runs);

 private:
  RawSites(std::vector<SiteTable> tables, const std::string& formula, const Workers& workers);

  Specification specification_;
  std::vector<Description> descriptions_;
  Schema schema_;
  Terms names_;
  RawTerms terms_;
  LocalFederation federation_;
};

// One round, shared by all the runs that have not diverged.
void step_together(const std::vector<Iterate*>& runs, const Dimensions& dimensions,
                   const std::function<std::vector<double>(const std::vector<Query>&)>& ask);

}  // namespace wmlr::published
