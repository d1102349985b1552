#include "estimate/privacy/private_fit.hpp"

#include <utility>

#include "engine/sites/local_federation.hpp"
#include "estimate/privacy/session.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {
namespace {

// The number of a file's groups is secret, so a private fit deals out lots, into which the groups
// fall by their labels.
constexpr std::size_t kLots = 10'000;

void report_to(const Observer& observer, const Progress& progress) {
  if (observer && !observer(progress)) {
    throw Interrupted();
  }
}

}  // namespace

Model fit_privately(const std::vector<Source>& sources, const Specification& specification,
                    const FitOptions& options, const PrivacyOptions& privacy,
                    const Observer& observer, const Sampler& sampler, std::optional<double> pace) {
  const bool by_lot = options.participation && sources.size() == 1;
  const Agents agents{by_lot ? kLots : sources.size(), sources.size()};
  if (sources.empty()) {
    throw InputError("there is no data to fit");
  }
  PrivateSession session(specification, options, privacy, agents, pace);
  if (by_lot && specification.group.empty()) {
    throw InputError(
        "a private fit draws people by their own labels, so with one file [[--participation]] "
        "needs [[--group]]");
  }
  if (!sampler) {
    throw InputError(
        "[[--epsilon]] needs OpenDP's sampler, so run the wmlr of the Python package, with its "
        "extra [privacy]");
  }
  const auto poll = [&] { report_to(observer, session.progress()); };
  std::vector<std::string> columns;
  for (const PlannedColumn& column : session.terms().plan().columns) {
    columns.push_back(column.name);
  }
  std::vector<RawTable> tables;
  for (const Source& source : sources) {
    tables.push_back(read_cells(source, columns, specification.group, {options.threads, poll}));
  }
  const BoundedRows rows(session.terms(), std::exchange(tables, {}));
  std::vector<std::vector<std::size_t>> people_of(agents.count);
  for (std::size_t person = 0; person < rows.people(); ++person) {
    const auto [table, label_hash] = rows.origin_of(person);
    people_of[by_lot ? label_hash % kLots : table].push_back(person);
  }
  while (!session.done()) {
    poll();
    std::vector<std::size_t> people;
    for (const std::size_t agent : session.asked()) {
      people.insert(people.end(), people_of[agent].begin(), people_of[agent].end());
    }
    session.accept(
        noisy_sums(session.terms(), rows, session.request(), sampler, 1, options.threads, &people));
  }
  return session.model();
}

Model fit_sampled(const std::vector<Source>& sources, const Specification& specification,
                  const FitOptions& options, const Observer& observer, std::optional<double> pace) {
  PublicTerms::require_covered(specification, false);
  PrivateSession::checked(options);
  const auto poll = [&observer] { report_to(observer, {"reading", 0, 0, std::nullopt}); };
  std::vector<SiteTable> tables = read_sites(sources, specification, {options.threads, poll});
  const std::vector<Description> descriptions = describe(tables);
  PublicTerms terms(specification, agree(specification, descriptions));
  std::vector<Site> sites;
  sites.reserve(tables.size());
  for (SiteTable& table : tables) {
    sites.emplace_back(std::move(table).into_design(terms.schema));
  }
  const Agents agents{sites.size() > 1 ? sites.size() : sites[0].rows().units(), sites.size()};
  PrivateSession session(std::move(terms), options, descriptions, agents, pace);
  Workers workers(options.threads);
  while (!session.done()) {
    report_to(observer, session.progress());
    const Request request = session.plain_request();
    std::vector<double> sums(request.reply_size());
    if (sites.size() == 1) {
      Site(sites[0].rows().with_units(session.asked())).add_reply(request, workers, sums);
    } else {
      for (const std::size_t site : session.asked()) {
        sites[site].add_reply(request, workers, sums);
      }
    }
    session.accept(sums);
  }
  return session.model();
}

}  // namespace wmlr::privacy
