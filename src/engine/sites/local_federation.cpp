#include "engine/sites/local_federation.hpp"

#include <algorithm>
#include <utility>

#include "data/table/idle_options.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kSmallSiteRows = 8192;

bool is_small(const SiteTable& table) { return table.description().rows < kSmallSiteRows; }

Design pack(std::span<SiteTable> tables, const Schema& schema, const Workers& workers,
            RowPlaces* places) {
  std::size_t rows = 0;
  for (const SiteTable& table : tables) {
    rows += table.description().rows;
  }
  Design packed;
  std::size_t filled = 0;
  for (SiteTable& table : tables) {
    const Design design = std::move(table).into_design(schema, places++);
    if (packed.columns() == 0) {
      packed = Design(rows, design.columns());
    }
    append_rows(design, filled, packed);
    filled += design.rows();
    if (workers.poll) {
      workers.poll();
    }
  }
  return packed;
}

std::vector<double> sum_over(std::vector<Site>& sites, const Request& request, Workers& workers) {
  std::vector<double> sums(request.reply_size());
  for (Site& site : sites) {
    site.add_reply(request, workers, sums);
  }
  return sums;
}

}  // namespace

LocalFederation::LocalFederation(std::vector<SiteTable> tables, const Schema& schema,
                                 Workers workers)
    : workers_(std::move(workers)), places_(tables.size()), starts_{0} {
  for (const SiteTable& table : tables) {
    starts_.push_back(starts_.back() + table.description().rows);
  }
  for (std::size_t first = 0, end = 1; first < tables.size(); first = end++) {
    while (end < tables.size() && is_small(tables[first]) && is_small(tables[end])) {
      ++end;
    }
    sites_.emplace_back(end == first + 1
                            ? std::move(tables[first]).into_design(schema, &places_[first])
                            : pack(std::span(tables).subspan(first, end - first), schema, workers_,
                                   &places_[first]));
  }
}

std::vector<double> LocalFederation::sum(const Request& request) {
  return sum_over(sites_, request, workers_);
}

std::string LocalFederation::place_of(std::span<const std::size_t> rows) const {
  constexpr std::size_t kMostSources = 3;
  std::string text;
  for (std::size_t named = 0; !rows.empty() && named < kMostSources; ++named) {
    const auto end = std::ranges::upper_bound(starts_, rows.front());
    std::vector<std::size_t> own;
    for (; !rows.empty() && rows.front() < *end; rows = rows.subspan(1)) {
      own.push_back(rows.front() - end[-1]);
    }
    text += (named > 0 ? "; " : "") +
            places_[static_cast<std::size_t>(end - starts_.begin()) - 1].describe(own);
  }
  return rows.empty() ? text : text + "; and at other sites";
}

LocalArguments::LocalArguments(const std::vector<SiteTable>& tables, const Schema& schema,
                               Workers workers)
    : workers_(std::move(workers)) {
  sites_.reserve(tables.size());
  for (const SiteTable& table : tables) {
    sites_.emplace_back(table.arguments(schema));
  }
}

std::vector<double> LocalArguments::sum(const Request& request) {
  return sum_over(sites_, request, workers_);
}

std::vector<SiteTable> read_sites(const std::vector<Source>& sources,
                                  const Specification& specification, const ReadOptions& options) {
  refuse_idle_options(sources);
  std::vector<SiteTable> tables;
  tables.reserve(sources.size());
  for (const Source& source : sources) {
    tables.emplace_back(source, specification, options);
  }
  return tables;
}

std::vector<Description> describe(const std::vector<SiteTable>& tables) {
  std::vector<Description> descriptions;
  descriptions.reserve(tables.size());
  for (const SiteTable& table : tables) {
    descriptions.push_back(table.description());
  }
  return descriptions;
}

}  // namespace wmlr
