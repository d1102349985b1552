#include "engine/privacy/private_site.hpp"

#include <utility>

namespace wmlr::privacy {

PrivateSite::PrivateSite(SitePolicy policy, const Source& source, Sampler sampler,
                         std::size_t threads)
    : policy_(std::move(policy)), sampler_(std::move(sampler)), threads_(threads) {
  const auto rename = [this](std::vector<std::string>& header) { rename_columns(policy_, header); };
  cells_ = read_cells(source, policy_.columns, policy_.person,
                      {.threads = threads_, .on_header = rename});
}

// One person's part is bounded only if the model's groups are the site's people.
void PrivateSite::agree(const Specification& specification, std::string_view facts) {
  rows_.reset();
  terms_.reset();
  PublicTerms terms(specification, facts_from(facts));
  SitePolicy offered = policy_;
  offered.group_digests = false;
  if (!policy_.person.empty() && specification.group == policy_.person) {
    offered.columns.push_back(policy_.person);
  }
  Objections objections = objections_to_plan(offered, terms.plan(), offered.columns);
  for (const std::string& column : terms.schema.dot_columns) {
    if (std::ranges::count(policy_.columns, column) == 0) {
      objections.add("column " + quote(column) + " is not among those that it offers");
    }
  }
  if (specification.group != policy_.person) {
    objections.add(
        policy_.person.empty()
            ? "its budget takes each row for a person, so the model may have no [[--group]]"
            : "its budget is for the people in " + quote(policy_.person) +
                  ", so that must be the model's [[--group]]");
  }
  objections.refuse_if_any();
  terms_.emplace(std::move(terms));
}

const PublicTerms& PrivateSite::terms() const {
  if (!terms_) {
    throw InputError("the request came before the terms");
  }
  return *terms_;
}

PrivateRequest PrivateSite::read_request(std::string_view text) const {
  return request_from(text, terms());
}

std::vector<double> PrivateSite::answer(const PrivateRequest& request) {
  const BoundedRows& rows = rows_ ? *rows_ : rows_.emplace(terms(), std::span(&cells_, 1));
  return noisy_sums(terms(), rows, request, sampler_, policy_.pool ? policy_.pool->sites() : 1,
                    threads_);
}

}  // namespace wmlr::privacy
