// The sites of one process.
#pragma once

#include <cstddef>
#include <vector>

#include "data/table/site_table.hpp"
#include "engine/sites/request.hpp"
#include "engine/sites/site.hpp"

namespace wmlr {

class LocalFederation {
 public:
  // Neighbouring small sites share one design, so that thousands of them cost what one does.
  LocalFederation(std::vector<SiteTable> tables, const Schema& schema, Workers workers);

  std::vector<double> sum(const Request& request);

  const std::vector<Site>& sites() const { return sites_; }
  std::size_t cells() const { return starts_.back() * sites_.front().rows().design().columns(); }

  // Words the places in their sources of some rows, numbered through all the sites and rising.
  std::string place_of(std::span<const std::size_t> rows) const;

 private:
  std::vector<Site> sites_;
  Workers workers_;
  std::vector<RowPlaces> places_;    // Per source.
  std::vector<std::size_t> starts_;  // Of each source's rows.
};

// The same sites, while the terms still learn from them.
class LocalArguments {
 public:
  LocalArguments(const std::vector<SiteTable>& tables, const Schema& schema, Workers workers);

  std::vector<double> sum(const Request& request);

 private:
  std::vector<Site> sites_;
  Workers workers_;
};

// Reads each source as one site.
std::vector<SiteTable> read_sites(const std::vector<Source>& sources,
                                  const Specification& specification, const ReadOptions& options);

std::vector<Description> describe(const std::vector<SiteTable>& tables);

}  // namespace wmlr
