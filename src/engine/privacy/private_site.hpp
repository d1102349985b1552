// A site with a budget of privacy. It reads all the columns that it offers before any question, so
// whether it refuses one depends on the question alone. Its caller keeps the ledger.
#pragma once

#include <optional>
#include <string_view>

#include "engine/privacy/clipped_sums.hpp"
#include "engine/sites/site_policy.hpp"

namespace wmlr::privacy {

class PrivateSite {
 public:
  // Of the policy it uses only the columns, their names, the person and the number of masked sites.
  PrivateSite(SitePolicy policy, const Source& source, Sampler sampler, std::size_t threads);

  // The steps come in order. These two throw InputError if it refuses, and touch no row.
  void agree(const Specification& specification, std::string_view facts);
  PrivateRequest read_request(std::string_view text) const;

  std::vector<double> answer(const PrivateRequest& request);

 private:
  const PublicTerms& terms() const;

  SitePolicy policy_;
  Sampler sampler_;
  std::size_t threads_;
  RawTable cells_;
  std::optional<PublicTerms> terms_;
  std::optional<BoundedRows> rows_;
};

}  // namespace wmlr::privacy
